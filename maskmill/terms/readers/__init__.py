"""A reader for each format of term list. `terms/files.py` chooses among them."""
