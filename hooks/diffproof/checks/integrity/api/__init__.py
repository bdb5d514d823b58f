"""What other code relies on: a package's public names, and the methods that classes override."""
