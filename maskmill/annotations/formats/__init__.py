"""One file for each format. `reading.py` lists them, in the order in which they are tried."""
