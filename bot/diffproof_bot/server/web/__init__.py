"""The HTTP side: verify, store, answer."""
