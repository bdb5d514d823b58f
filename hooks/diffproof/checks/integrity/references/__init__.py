"""Names in strings. Finding them, resolving them and choosing where to look are kept apart."""
