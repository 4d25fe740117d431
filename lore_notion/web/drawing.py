"""The geometry of charts and graphs, which templates draw as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 600, 140
GRAPH_WIDTH, GRAPH_HEIGHT = 760, 480


@dataclass(frozen=True, slots=True)
class Bar:
    x: float
    y: float
    width: float
    height: float
    series: int
    label: str


def stacked(columns: Sequence[tuple[str, Sequence[int]]], top: float, slots: int) -> list[Bar]:
    """Each column is a label and its parts, from the bottom up. The last is at the right edge."""
    step, bars = WIDTH / max(slots, len(columns)), []
    for back, (label, parts) in enumerate(reversed(columns), 1):
        y = float(HEIGHT)
        for series, value in enumerate(parts):
            height = HEIGHT * value / (top or 1)
            y -= height
            if value:
                x, width = round(WIDTH - back * step, 1), round(step * 0.75, 1)
                bars.append(Bar(x, round(y, 1), width, round(height, 1), series, label))
    return bars


def around(count: int) -> list[tuple[int, int]]:
    """Places on an ellipse about the graph's centre."""
    angles = (2 * math.pi * (at + 0.35) / count for at in range(count))
    return [
        (
            round(GRAPH_WIDTH / 2 + 0.38 * GRAPH_WIDTH * math.sin(a)),
            round(GRAPH_HEIGHT / 2 - 0.43 * GRAPH_HEIGHT * math.cos(a)),
        )
        for a in angles
    ]
