"""Improving the labels: `ner-review` finds the wrong ones, and `ner-suggest` what to label next."""
