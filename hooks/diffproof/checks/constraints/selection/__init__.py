"""Finding the entries whose walks read a change, by working outwards from it."""
