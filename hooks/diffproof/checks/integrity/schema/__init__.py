"""Django's and Alembic's migrations, and the models that they should match, read from source."""
