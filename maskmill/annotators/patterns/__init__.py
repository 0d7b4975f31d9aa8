"""Patterns as an annotator: the built-in ones, which are validated, and a user's regular expressions."""
