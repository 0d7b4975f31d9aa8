"""Owning what a command writes: single files, and folders with their key, lock, parts and publishing."""
