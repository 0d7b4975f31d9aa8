"""What both commands stand on: errors, settings as flags, optional imports and files."""
