"""What builtins and the standard library take and give."""
