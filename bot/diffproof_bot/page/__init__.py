"""The run page, which is also the single-file report."""
