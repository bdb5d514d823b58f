"""From a change to a verdict: run the checks on each side and keep what is new."""
