"""Candidates for fixes, and the verifier that each must pass."""
