"""The members of a region that meet a further rule, and the search for one of them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.frame import Frame
from setregions.engine.budget import Budget
from setregions.engine.comparisons import Comparisons
from setregions.engine.rows import GROUP, negated
from setregions.engine.subdivide import total_volume
from setregions.methods.region import Region
from setregions.paving.domain import domain_for
from setregions.paving.extent import NEAR, find_extent, settle
from setregions.paving.pavable import Extent
from setregions.paving.result import Paving

Rule = Callable[[Frame, Floats | None], Comparisons]


def failing(region: Region, group: int) -> Rule:
    """The rule of the points that fail one group of a region's comparisons.

    A box is outside it only where enough of the original functions are proven positive, so ties
    are never discarded.
    """

    def rule(frame: Frame, chart: Floats | None) -> Comparisons:
        table, live, need, sources = region.comparisons(frame, chart)
        live = live[table[live, GROUP] == group]
        rows = negated(table, len(frame.origin))
        rows[:, GROUP] = 0
        opposite = tuple(x._replace(opposite=not x.opposite) for x in sources)
        return Comparisons(rows, live, np.array([len(live) - need[group] + 1], np.int32), opposite)

    return rule


class _Restricted:
    """A `Pavable` with the frame and the words of its region."""

    def __init__(self, region: Region, rule: Rule, radius: float) -> None:
        self._region, self._rule, self._radius = region, rule, radius
        self.estimate = region.frame.origin  # the middle of a window, even with no estimate

    def __getattr__(self, name: str) -> Any:
        return getattr(self._region, name)

    def comparisons(self, frame: Frame, chart: Floats | None = None) -> Comparisons:
        return self._region.comparisons(frame, chart).intersect(self._rule(frame, chart))

    def known_extent(self) -> tuple[Extent, float]:
        return ("bounded" if self._radius < math.inf else "unknown"), self._radius


def search(region: Region, radius: float, rule: Rule, box: Floats | None, budget: Budget) -> Paving:
    """Pave until a member that meets the rule is proven, none is left, or patience runs out.

    `radius` bounds every |z_j| of the region's members, and may be infinite.
    """
    part: Any = _Restricted(region, rule, radius)
    boxed = box is not None and np.isfinite(box).all()
    extent, radius = part.known_extent() if boxed else find_extent(part, budget)
    window = 8.0 * NEAR if extent == "unbounded" else NEAR
    domain = domain_for(part, box, False, extent, radius, window)
    found = domain.search(part)
    settle(found, budget, lambda: total_volume(found.runs)[0] > 0.0, gap=0.5)
    return Paving(part, domain, found.runs, "converged")
