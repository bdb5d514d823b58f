"""All that is particular to ty."""
