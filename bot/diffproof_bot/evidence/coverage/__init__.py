"""The `coverage` check: which changed code the tests ran, and whether they would notice a fault."""
