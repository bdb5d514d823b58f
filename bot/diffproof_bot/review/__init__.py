"""The stages of a review, and their order."""
