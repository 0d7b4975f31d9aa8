"""Taking personal details out of text: what to mask, what to put there, and rewriting each kind of file."""
