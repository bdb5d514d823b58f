"""Builtins and standard functions that look into their arguments."""
