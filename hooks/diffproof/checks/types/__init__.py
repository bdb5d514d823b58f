"""The type check, by pyright, mypy or ty."""
