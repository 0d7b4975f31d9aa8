"""The jobs, as named Beam transforms."""
