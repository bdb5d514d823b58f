"""The architecture check: conventions for classes, import contracts and security rules."""
