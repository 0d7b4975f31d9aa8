"""Pre-training with masked tokens and next sentences."""
