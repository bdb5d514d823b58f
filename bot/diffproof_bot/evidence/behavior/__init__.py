"""The `behavior` check: changed code, run on both sides with the same inputs."""
