"""Documents as sentences, words and tokens."""
