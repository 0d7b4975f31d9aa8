"""Rewriting files so that all but the masked values stays as it is, with a module for each format."""
