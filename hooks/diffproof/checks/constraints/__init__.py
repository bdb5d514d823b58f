"""The constraint check: failures that follow from what values can be."""
