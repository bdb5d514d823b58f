"""All that is particular to mypy."""
