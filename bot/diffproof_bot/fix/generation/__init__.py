"""Writing a function from a specification, with the agent that writes fixes."""
