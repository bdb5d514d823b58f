"""What an import does besides binding a name, as far as the source shows."""
