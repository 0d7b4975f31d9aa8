"""`maskmill make`: from what a user has to an exported tagger, by running the other commands."""
