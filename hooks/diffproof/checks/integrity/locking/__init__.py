"""Lock files, held against the requirements that they were made from."""
