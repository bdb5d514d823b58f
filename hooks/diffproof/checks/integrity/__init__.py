"""The integrity check: breaks that no type checker looks for."""
