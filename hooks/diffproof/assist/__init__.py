"""Help with setting up: init, doctor and explain."""
