"""Where training examples come from: annotated files, and corpora that `label` wrote."""
