"""Linking entities to the ids of their concepts. Start at `linker.Linker`."""
