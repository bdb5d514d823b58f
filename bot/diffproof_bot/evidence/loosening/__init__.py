"""What a pull request does to the checks themselves."""
