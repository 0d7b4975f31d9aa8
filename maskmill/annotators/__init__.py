"""Whatever finds spans, a file for each, and the steps that follow them."""
