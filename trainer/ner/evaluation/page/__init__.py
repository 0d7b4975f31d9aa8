"""`ner-eval --html`: a tagger's mistakes as one page that needs no script and no network."""
