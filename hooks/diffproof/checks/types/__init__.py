"""The type check, by pyright."""
