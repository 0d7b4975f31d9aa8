"""Reading rows of JSON or of a table by their shape: a text, and things with a start, an end and a type."""
