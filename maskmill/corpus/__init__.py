"""From files as people have them to a stream of documents."""
