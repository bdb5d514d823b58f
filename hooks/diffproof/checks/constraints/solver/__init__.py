"""Types, constraints and arithmetic. Nothing in here knows of Python's syntax."""
