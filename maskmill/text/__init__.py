"""Where words and sentences begin and end in raw text."""
