"""Candidates that need no model."""
