"""`maskmill serve`: an export behind HTTP."""
