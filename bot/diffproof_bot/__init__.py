"""The review pipeline: the static checks, then the tests in a sandbox. Needs the `bot` extra."""
