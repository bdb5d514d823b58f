"""A review, for people and for programs."""
