"""Risky new code: a short list of ruff's rules, which apply whether or not they are selected."""
