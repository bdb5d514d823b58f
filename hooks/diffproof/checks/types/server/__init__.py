"""Answers from a language server, in a process that outlives a run."""
