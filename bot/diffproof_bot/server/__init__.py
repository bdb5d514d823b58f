"""The webhook bot: `web` stores what the forges send, and `work` carries it out."""
