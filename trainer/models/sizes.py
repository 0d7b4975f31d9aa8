"""The new models that `--model` can name, as entries of config.json. Listing them needs no Keras."""

from typing import Any


def _shape(layers: int, width: int, ffn_width: int) -> dict[str, Any]:
    return {
        "num_hidden_layers": layers,
        "hidden_size": width,
        "num_attention_heads": width // 64,
        "intermediate_size": ffn_width,
    }


def _classic(layers: int, width: int) -> dict[str, Any]:
    """Return a BERT of one of the sizes that Google published."""
    return {"model_type": "bert", "max_position_embeddings": 512, **_shape(layers, width, 4 * width)}


def _modern(layers: int, width: int, ffn_width: int) -> dict[str, Any]:
    """Return a ModernBERT as it was published: every third layer is global, starting with the first."""
    return {"model_type": "modernbert", "max_position_embeddings": 8192, **_shape(layers, width, ffn_width)}


def _small_modern(layers: int, width: int, radius: int) -> dict[str, Any]:
    """Return a ModernBERT whose local and global layers alternate. Local ones see `radius` tokens each way.

    A small model learns much sooner if its first layer sees only a token's neighbours.
    """
    return _modern(layers, width, 2 * width) | {
        "layer_types": ["sliding_attention", "full_attention"] * (layers // 2),
        "local_attention": 2 * radius,
        "initializer_range": round((2 * width) ** -0.5, 3),  # The usual 0.02 suits a width of 1,024.
    }


SIZES = {
    "tiny": _classic(2, 128),
    "mini": _classic(4, 256),
    "small": _classic(4, 512),
    "medium": _classic(8, 512),
    "base": _classic(12, 768),
    "large": _classic(24, 1024),
    "modern-tiny": _small_modern(2, 128, 1),
    "modern-mini": _small_modern(4, 256, 1),
    "modern-small": _small_modern(6, 512, 8),
    "modern-base": _modern(22, 768, 1152),
    "modern-large": _modern(28, 1024, 2624),
}
