"""From text to entities in NumPy, around any function from token ids to tag scores."""
