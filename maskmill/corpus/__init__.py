"""Reading a corpus: from users' files, in any supported format, to a stream of documents."""
