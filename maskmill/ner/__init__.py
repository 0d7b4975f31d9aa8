"""From text to entities in NumPy, around any function that scores tokens."""
