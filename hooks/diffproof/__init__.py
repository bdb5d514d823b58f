"""A merge gate for Python that reports what a change broke, and nothing else."""
