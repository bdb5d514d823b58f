"""The walk through a function and its callees, in flow order."""
