"""Scoring a tagger: `ner-eval`, and the dev scores of `ner-train`."""
