"""Reading the files in which people have marked entities: a tag for each word, or offsets into a text."""
