"""Labelled corpora: raw text with a teacher's and a term list's labels."""
