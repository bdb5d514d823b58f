"""What the bot asks of a forge, beyond publishing."""
