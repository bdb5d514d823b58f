"""Django's own `makemigrations --check`, on both sides of a change."""
