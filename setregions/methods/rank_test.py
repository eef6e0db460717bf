"""One rank test: the rank of Z_0 at a point, and the same rule in the engine's terms."""

import math

import numpy as np

from setregions.arithmetic.arrays import Floats, Ints
from setregions.arithmetic.frame import Frame
from setregions.enclosures.differences import Differences
from setregions.engine.comparisons import Comparisons

_VALUES_AT_ONCE = 1 << 16


class RankTest:
    """θ passes when rank(θ) ≤ highest."""

    def __init__(self, differences: Differences, tie_order: Ints, highest: int) -> None:
        self.differences, self.highest = differences, highest
        self._m = len(tie_order)
        self._ties_below = tie_order[0] > tie_order[1:]
        self._varying = np.ones(self._m - 1, bool)
        self._varying[differences.vanishing()] = False
        # Functions that vanish everywhere are settled by the tie order, not by bisection.
        always_above = np.count_nonzero(~self._varying & ~self._ties_below)
        self._need = self._m - highest - int(always_above)

    def rank(self, points: Floats) -> Ints:
        """The exact rank at each point."""
        ranks = np.empty(len(points), np.int64)
        step = max(_VALUES_AT_ONCE // max(self._m, points.shape[1] ** 2), 1)
        for start in range(0, len(points), step):
            batch = points[start : start + step]
            signs = self.differences.signs_at(batch)
            in_doubt = (signs == 0) & self._varying
            for k in np.flatnonzero(in_doubt.any(axis=1)):
                chosen = np.flatnonzero(in_doubt[k])
                signs[k, chosen] = self.differences.exact_signs_at(batch[k], chosen)
            ranks[start : start + step] = 1 + (signs < self._ties_below).sum(axis=1)
        return ranks

    def comparisons(self, frame: Frame, chart: Floats | None = None) -> Comparisons:
        """rank ≤ highest says that at least m − highest of the Z_i lie above Z_0."""
        rows = self.differences.rows(frame, chart)
        return Comparisons.at_least(self._need, rows, np.flatnonzero(self._varying))

    def radius(self) -> float:
        """A length of z beyond which no point passes; infinite if none is at hand."""
        if self._need <= 0:
            return math.inf
        radii = np.sort(self.differences.radii()[self._varying])
        return float(radii[-self._need]) if self._need <= len(radii) else 1.0
