"""The stored dataset: settings, tokenizer, records and manifest. Free of Beam and TensorFlow."""
