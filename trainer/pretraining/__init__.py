"""Pre-training by masked language modelling and next-sentence prediction."""
