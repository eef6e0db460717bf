"""Is a region bounded? Pave the rest of space, infinity included, to find out.

In homogeneous coordinates (s, s·z), the points with some |z_j| ≥ r fill 2d boxes, each of which has
infinity as its face s = 0.
"""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from setregions.arithmetic.arrays import Floats
from setregions.engine.budget import Budget
from setregions.engine.lattice import Lattice
from setregions.engine.leaves import INSIDE, OPEN
from setregions.engine.search import Search, Status
from setregions.engine.tree import Tree
from setregions.paving.pavable import Pavable

Extent = Literal["bounded", "unbounded", "empty", "unknown"]
# The region is expected within this many units of its frame's origin.
NEAR = 8.0
# A closed-form radius above this is worth tightening.
_LOOSE = 64.0
_PATIENCE = 2000  # open cells, times 3 for each dimension


class Stopped(Exception):
    """Time ran out, or the user pressed Ctrl-C, before the domain was found."""

    def __init__(self, status: Status) -> None:
        self.status = status


def is_laborious(search: Search) -> bool:
    """Has a search that should be quick grown large?"""
    return sum(len(run.cells) for run in search.runs) > _PATIENCE * 3**search.lattice.dimension


def settle(search: Search, budget: Budget, answered: Callable[[], bool]) -> None:
    """Refine until a question is answered, or is clearly too hard."""
    status = search.refine(0.0, budget, lambda: is_laborious(search) or answered())
    if status in ("time", "interrupted"):
        raise Stopped(status)


def find_extent(region: Pavable, budget: Budget) -> tuple[Extent, float]:
    """Return what is proven, and a bound on every |z_j| of a member."""
    known = region.known_radius()
    if known <= _LOOSE:
        return "bounded", known
    d = len(region.names)
    radius = NEAR
    for axis in range(d):
        for side in -1.0, 1.0:
            reach = _reach(region, axis, side, budget)
            if reach is None:
                return "unbounded", math.inf
            radius = max(radius, reach)
    radius = min(radius, known)
    return ("bounded" if radius < math.inf else "unknown"), radius


def _reach(region: Pavable, axis: int, side: float, budget: Budget) -> float | None:
    """Bound |z_axis| where it is the largest coordinate; None if members reach infinity."""
    d = len(region.names)
    lattice = Lattice(np.ones(d), np.zeros(d))
    search = Search(region.comparisons(region.frame, _chart(d, axis, side)), lattice)

    def reach() -> float | None:
        tree = Tree(lattice, search.runs)
        inside, undecided = (
            tree.boxes(kind)[:, axis, 0].min(initial=1.0) for kind in (INSIDE, OPEN)
        )
        if inside == -1.0:
            return None
        nearest = 1.0 + min(inside, undecided)  # exact
        return math.nextafter(2.0 * NEAR / nearest, math.inf) if nearest else math.inf

    settle(search, budget, lambda: reach() != math.inf)
    return reach()


def _chart(d: int, axis: int, side: float) -> Floats:
    """Take (1, w) to (s, s·z): s = (1 + w_axis)/(2·NEAR), s·z_axis = side, else s·z = w."""
    chart = np.eye(d + 1)
    chart[0, 0] = chart[0, axis + 1] = 0.5 / NEAR
    chart[axis + 1, axis + 1], chart[axis + 1, 0] = 0.0, side
    return chart
