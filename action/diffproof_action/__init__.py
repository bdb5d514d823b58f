"""One review inside a CI job."""
