"""Arithmetic that Python lacks."""

from typing import Any


def ceil_div(dividend: Any, divisor: Any) -> Any:
    """For integers, and for arrays of them."""
    return (dividend + divisor - 1) // divisor
