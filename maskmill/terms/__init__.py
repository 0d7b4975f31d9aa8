"""Term lists: reading them, and matching them in text."""
