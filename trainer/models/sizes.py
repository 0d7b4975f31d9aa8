"""The new models that `--model` can name. Listing them needs no Keras."""

# Layers and width of the sizes that Google published.
SIZES = {
    "tiny": (2, 128),
    "mini": (4, 256),
    "small": (4, 512),
    "medium": (8, 512),
    "base": (12, 768),
    "large": (24, 1024),
}
