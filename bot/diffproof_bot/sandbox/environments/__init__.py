"""The interpreter and packages with which a project runs in a sandbox."""
