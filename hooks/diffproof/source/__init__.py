"""Python source as data: parsed modules, scopes, and names resolved across files."""
