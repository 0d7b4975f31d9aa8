"""Tokenizers: reading and writing their files, and turning text into ids."""
