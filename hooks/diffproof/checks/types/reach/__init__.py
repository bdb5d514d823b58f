"""Which files see a changed interface, for a checker that is too slow to ask about them all."""
