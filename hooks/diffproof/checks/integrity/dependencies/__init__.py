"""Imports held against what the project declares, and against what its wheel ships."""
