"""What the recorder tells the extensions of a run."""

test = ""
"""The id of the test that is under way. It is empty while the tests are collected."""
