"""Encoders: what all families share, a file for each family, and Hugging Face folders."""
