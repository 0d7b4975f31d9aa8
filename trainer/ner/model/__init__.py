"""The tagger in Keras: its heads, the CRF, and its folder."""
