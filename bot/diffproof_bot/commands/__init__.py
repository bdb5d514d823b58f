"""What the `diffproof` command loads through entry points."""
