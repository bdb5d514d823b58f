"""What the bot keeps, in SQLite or PostgreSQL."""
