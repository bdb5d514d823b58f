"""Putting a review on a pull request."""
