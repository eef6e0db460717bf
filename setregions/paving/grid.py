"""The uncertified test on a grid of points, as people run it today."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from setregions.arithmetic.arrays import Bools, Floats
from setregions.arithmetic.inputs import as_whole

MOST_POINTS = 20_000_000


@dataclass(frozen=True, repr=False)
class Grid:
    """Which of some points passed the test. It proves nothing about any other point.

    Attributes
    ----------
    points : k × d, with the last parameter changing fastest.
    inside : k verdicts.
    volume : the number inside, times the volume of one cell of the grid.
    box : d × 2 limits of the points.
    """

    points: Floats
    inside: Bools
    volume: float
    box: Floats

    def __repr__(self) -> str:
        count = np.count_nonzero(self.inside)
        share = f"{count:,} of {len(self.inside):,} points inside"
        return f"Uncertified grid: {share}, volume about {self.volume:.4g}"


def grid(test: Callable[[Floats], Bools], box: Floats, points: int) -> Grid:
    """Run a test at `points` values of each parameter, limits included."""
    if as_whole(points, "points", 2) ** len(box) > MOST_POINTS:
        raise ValueError(
            f"{points}^{len(box)} points are past the limit of {MOST_POINTS:,}; take fewer, or pave"
        )
    if not np.isfinite(box).all():
        raise ValueError("a grid needs a box with finite limits")
    axes = np.meshgrid(*(np.linspace(low, high, points) for low, high in box), indexing="ij")
    places = np.stack(axes, axis=-1).reshape(-1, len(box))
    inside = test(places)
    return Grid(places, inside, float(inside.sum() * np.prod(np.diff(box) / (points - 1))), box)
