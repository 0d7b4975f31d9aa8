"""Precision against recall, as inline SVG."""

import math
from collections.abc import Sequence

from trainer.ner.evaluation.threshold import OperatingPoint

# The edges of the plot, within a view of 360 by 230.
_LEFT = 46
_RIGHT = 348
_TOP = 10
_BOTTOM = 190


def precision_recall_chart(curve: Sequence[OperatingPoint], marked: OperatingPoint) -> str:
    """Returns an `svg` element with the curve, and a dot at the `marked` point."""
    lowest_precision = min(point.precision for point in [*curve, marked])
    axis_start = min(math.floor(lowest_precision * 5) / 5, 0.8)

    def x(recall: float) -> float:
        return round(_LEFT + recall * (_RIGHT - _LEFT), 1)

    def y(precision: float) -> float:
        return round(_BOTTOM - (precision - axis_start) / (1 - axis_start) * (_BOTTOM - _TOP), 1)

    shapes = []
    for tick in (0, 0.25, 0.5, 0.75, 1):
        precision = axis_start + tick * (1 - axis_start)
        shapes += [
            f'<path class="grid" d="M{x(tick)} {_TOP}V{_BOTTOM}M{_LEFT} {y(precision)}H{_RIGHT}"/>',
            f'<text x="{x(tick)}" y="{_BOTTOM + 16}">{tick:g}</text>',
            f'<text x="{_LEFT - 16}" y="{y(precision) + 4}">{precision:.2f}</text>',
        ]
    points = " ".join(f"{x(point.recall)},{y(point.precision)}" for point in curve)
    shapes += [
        f'<text x="{x(0.5)}" y="{_BOTTOM + 34}">recall</text>',
        f'<text transform="translate(10 {(_TOP + _BOTTOM) / 2}) rotate(-90)">precision</text>',
        f'<polyline points="{points}"/>',
        f'<circle cx="{x(marked.recall)}" cy="{y(marked.precision)}" r="5"/>',
    ]
    content = "".join(shapes)
    return f'<svg viewBox="0 0 360 230" role="img" aria-label="Precision against recall">{content}</svg>'
