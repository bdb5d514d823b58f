"""What one file offers to others and what that rests on, small enough to keep for every file."""
