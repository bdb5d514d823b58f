"""How each build backend chooses the Python files of a wheel."""
