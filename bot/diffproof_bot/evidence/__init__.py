"""What is learnt by running things in a sandbox."""
