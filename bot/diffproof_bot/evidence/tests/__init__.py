"""The tests on both sides of a change, and which of them it broke."""
