"""What is read out of users' files or written into them: secret values, patches and edits."""
