"""A background process for each work tree, which runs the gate and stays warm between runs."""
