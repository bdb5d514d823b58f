"""Plain code that decides whether a patch may be offered. No model has a say in it."""
