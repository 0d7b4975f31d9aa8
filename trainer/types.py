"""Keras has no one type for the tensors of its backends."""

from typing import Any

Tensor = Any
Batch = dict[str, Tensor]
Sums = dict[str, Tensor]  # Float32 scalars that add up over rows and devices.
Scores = dict[str, Any]
