"""One rule to a file. Its docstring is what `diffproof explain` and docs/rules.md show."""
