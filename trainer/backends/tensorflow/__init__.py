"""TensorFlow: distribution strategies, with XLA around each stretch between two sums."""
