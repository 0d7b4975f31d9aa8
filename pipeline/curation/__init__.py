"""Finding duplicates, repeated lines, junk and test text, in NumPy."""
