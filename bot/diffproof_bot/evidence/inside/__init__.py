"""Scripts for the project's own Python, 3.8 or later. They import nothing of ours."""
