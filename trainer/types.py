"""Type aliases that the trainer shares."""

from typing import Any

Tensor = Any  # Keras has no common type for the tensors of its backends.
Batch = dict[str, Tensor]
Sums = dict[str, Tensor]  # Float32 scalars that add up over rows and devices.
Scores = dict[str, Any]  # Validation results, by name.
