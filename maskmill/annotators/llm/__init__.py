"""A language model behind an OpenAI-compatible endpoint, as an annotator."""
