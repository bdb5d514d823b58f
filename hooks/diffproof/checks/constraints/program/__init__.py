"""What the source declares, read once for all walks."""
