"""From token ids to masked rows, as pure NumPy functions."""
