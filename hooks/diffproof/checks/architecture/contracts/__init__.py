"""Import contracts: which modules may depend on which."""
