"""Alembic runs this, within the transaction that `database.py` has begun."""

from alembic import context

context.configure(context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
