"""The floating-point types of stored weights, by their names in safetensors."""

import numpy as np

FLOAT_SIZES = {"F64": 8, "F32": 4, "F16": 2, "BF16": 2}  # In bytes.


def as_float32(data: bytes, dtype: str) -> np.ndarray:
    """Return little-endian floats of any of those types as a flat float32 array."""
    if dtype == "BF16":  # The upper half of a float32.
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
    return np.frombuffer(data, f"<f{FLOAT_SIZES[dtype]}").astype(np.float32, copy=False)
