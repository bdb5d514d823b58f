"""The two sides of a change, read from git: listings, snapshots, renames and line maps."""
