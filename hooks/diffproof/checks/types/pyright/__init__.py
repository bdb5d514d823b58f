"""All that is particular to pyright."""
