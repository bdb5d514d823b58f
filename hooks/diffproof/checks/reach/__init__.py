"""Which files can see a change, worked out by symbol from the outlines."""
