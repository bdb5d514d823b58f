"""The event log of a review."""
