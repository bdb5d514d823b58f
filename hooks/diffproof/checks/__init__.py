"""The checks. Each finds problems on every side; the gate decides which are new."""
