"""Is a region bounded? Pave the rest of space, infinity included, to find out.

In homogeneous coordinates (s, s·z), the points with some |z_j| ≥ r fill 2d boxes, each of which has
infinity as its face s = 0.
"""

import contextlib
import math
from collections.abc import Callable

import numpy as np

from setregions.arithmetic.rounding import SAFETY, power_of_two_above
from setregions.engine.budget import Budget
from setregions.engine.chunks import INSIDE, OPEN
from setregions.engine.lattice import Lattice
from setregions.engine.search import Search
from setregions.engine.tree import Tree
from setregions.runtime.arrays import Floats
from setregions.runtime.deadline import OutOfTime
from setregions.sets.pavable import Extent, Pavable

# The region is expected within this many units of its frame's origin.
NEAR = 8.0
# When a side question is too hard: boundary boxes, times 3 for each dimension, and batches.
_MOST_BOXES, _MOST_EFFORT = 2000, 60
_MOST_SECONDS = 2.5  # nominal
_PATIENT_SECONDS = 10.0  # a longer time limit allows more in proportion


def is_laborious(search: Search, patience: float = 1.0, effort: bool = True) -> bool:
    """Has a search that should be quick grown large, in boxes or in `effort`?"""
    boundary = search.boundary_boxes / 3**search.lattice.dimension
    return max(boundary / _MOST_BOXES, effort * search.effort / _MOST_EFFORT) > patience


def settle(
    search: Search,
    budget: Budget,
    answered: Callable[[], bool],
    share: float = 1.0,
    gap: float = 0.0,
) -> None:
    """Refine until a question is answered, or has used its share of the budget's patience."""
    patience = share * budget.patience * max((budget.time_limit or 0.0) / _PATIENT_SECONDS, 1.0)
    last = budget.spent + patience * _MOST_SECONDS
    search.refine(
        gap, budget, lambda: is_laborious(search, patience) or budget.spent > last or answered()
    )


def find_extent(region: Pavable, budget: Budget) -> tuple[Extent, float]:
    """Return what is proven, and a bound on every |z_j| of a member."""
    extent, known = region.known_extent()
    if extent != "unknown":
        return extent, known
    if region.chart_radius is None:
        return "unknown", math.inf
    # The search itself must get its turn.
    with contextlib.suppress(OutOfTime), budget.share(0.6 if budget.time_limit is None else 0.7):
        return _by_charts(region, region.chart_radius, budget)
    return "unknown", math.inf


def _by_charts(region: Pavable, chart_radius: float, budget: Budget) -> tuple[Extent, float]:
    # Just below a power of two, so that the root of the main search need not be twice as wide.
    radius = near = 0.99 * power_of_two_above(max(chart_radius, NEAR) / 1.5)
    for axis in range(len(region.names)):
        for side in -1.0, 1.0:
            # After one failure, only a quick proof of the opposite is still of use.
            share = 1.0 if radius < math.inf else 0.1
            bound = _bound_in_chart(region, axis, side, near, budget, share)
            if bound is None:
                return "unbounded", math.inf
            radius = max(radius, bound)
    return ("bounded" if radius < math.inf else "unknown"), radius


def _bound_in_chart(
    region: Pavable, axis: int, side: float, near: float, budget: Budget, share: float
) -> float | None:
    """Bound |z_axis| where it is the largest coordinate; None if members go to infinity."""
    d = len(region.names)
    lattice, chart = Lattice(np.ones(d), np.zeros(d)), _chart(d, axis, side, near)
    search = Search(region.inequalities(region.frame, chart), lattice)

    def bound() -> float | None:
        tree = Tree(lattice, search.chunks)
        inside, undecided = (
            tree.boxes(kind)[:, axis, 0].min(initial=1.0) for kind in (INSIDE, OPEN)
        )
        if inside == -1.0:
            return None
        nearest = 1.0 + min(inside, undecided)  # exact
        # Invert s = chart[0, 0]·(1 + w_axis); SAFETY covers the two roundings.
        return SAFETY / (chart[0, 0] * nearest) if nearest else math.inf

    settle(search, budget, lambda: bound() != math.inf, share)
    if bound() not in (None, math.inf):  # this space costs less here than in the main search
        enough = 3.0 * search.effort if d < 4 else math.inf
        settle(
            search, budget, lambda: search.effort > enough or any(x.inner for x in search.chunks)
        )
    return bound()


def _chart(d: int, axis: int, side: float, near: float) -> Floats:
    """Take (1, w) to (s, s·z): s = (1 + w_axis)/(2·near), s·z_axis = side, else s·z = w."""
    chart = np.eye(d + 1)
    chart[0, 0] = chart[0, axis + 1] = 0.5 / near
    chart[axis + 1, axis + 1], chart[axis + 1, 0] = 0.0, side
    return chart
