"""Arithmetic that Python lacks."""

from typing import Any


def ceil_div(dividend: Any, divisor: Any) -> Any:
    """Divide and round up. Works on integers and on integer arrays."""
    return (dividend + divisor - 1) // divisor
