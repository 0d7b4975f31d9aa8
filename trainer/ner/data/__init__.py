"""From annotation files and labelled corpora to batches."""
