"""Choosing fixed scales for the inputs of an int8 export's matrix products.

In a narrow model, finding a scale for each token takes as long as the product itself.
"""

from collections.abc import Callable, Mapping

import numpy as np

from maskmill.base.imports import require
from maskmill.tokenizer.tokenizer import Tokenizer
from trainer.graphs.graph import Graph, Value
from trainer.graphs.layers import FixedScale, FloatLayers
from trainer.models.layers import Norm

WIDEST_WITH_FIXED_SCALES = 256  # Wider models gain little, and have outliers that a sample would miss.
_SAMPLE_SHAPES = ((64, 4), (64, 16), (128, 40), (8, 256))  # (rows, length)
_LARGEST_STEP = 0.15  # Between two 8-bit values, as a share of a typical token's root mean square.


class _RecordingLayers(FloatLayers):
    """Makes the input of each matrix product an output of the graph."""

    def __init__(self) -> None:
        super().__init__(Graph())
        self.output_names: list[str] = []

    def product(self, values: Value, weight: np.ndarray) -> Value:
        self.output_names.append(f"product_input_{len(self.output_names)}")
        self.graph.output(self.output_names[-1], values, shape=None)
        return super().product(values, weight)


def random_batches(
    tokenizer: Tokenizer, max_length: int, feature_sizes: Mapping[str, int]
) -> list[dict[str, np.ndarray]]:
    """Returns inputs drawn from the whole vocabulary, so that the scales suit text in any language."""
    random = np.random.default_rng(0)
    ordinary_ids = np.flatnonzero(tokenizer.vocabulary.is_ordinary)
    batches = []
    for rows, length in _SAMPLE_SHAPES:
        ids = random.choice(ordinary_ids, (rows, min(length, max_length)))
        ids[:, 0] = tokenizer.special.cls
        ids[:, -1] = tokenizer.special.sep
        features = {name: random.integers(size, size=ids.shape) for name, size in feature_sizes.items()}
        batches.append({"input_ids": ids, "attention_mask": np.ones_like(ids), **features})
    return batches


def fixed_scale(values: np.ndarray) -> FixedScale | None:
    """Returns the scale that spans values (tokens, width), unless outliers make it too coarse."""
    lowest = values.min(initial=0)
    step = (values.max(initial=0) - lowest) / 255
    typical_size = np.median(np.sqrt(np.square(values).mean(1)))
    if not 0 < step <= _LARGEST_STEP * typical_size:
        return None
    return FixedScale(np.float32(step), np.uint8(round(-lowest / step)))


def scale_after(norm: Norm) -> FixedScale:
    """Returns a scale that spans all that a layer norm can put out, whatever its input."""
    gains = np.abs(norm.weight.numpy())
    biases = 0 if norm.bias is None else np.abs(norm.bias.numpy())
    largest = np.max(gains * len(gains) ** 0.5 + biases)
    return FixedScale(np.float32(largest / 127), np.uint8(128))


def choose_scales(
    add_model: Callable[[FloatLayers], None], batches: list[dict[str, np.ndarray]]
) -> list[FixedScale | None]:
    """Run a model in float32. Returns a scale, or None, for each of its matrix products in turn."""
    layers = _RecordingLayers()
    add_model(layers)
    session = require("onnxruntime").InferenceSession(layers.graph.to_bytes(), None, ["CPUExecutionProvider"])
    outputs = [session.run(layers.output_names, batch) for batch in batches]
    return [
        fixed_scale(np.concatenate([values.reshape(-1, values.shape[-1]) for values in of_product]))
        for of_product in zip(*outputs, strict=True)
    ]
