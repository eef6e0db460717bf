"""One rank test: the rank of Z_0 at a point, and the same rule in the engine's terms."""

import math

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.products import writable
from setregions.enclosures.differences import Differences
from setregions.enclosures.membership.base import Test
from setregions.enclosures.quadratic.fixed_span import QuadricDifferences
from setregions.enclosures.quadratic.quadric_set import Group
from setregions.enclosures.taylor.differences import LocalDifferences
from setregions.engine.enclosure_table import negated
from setregions.engine.inequalities import Inequalities
from setregions.runtime.arrays import Bools, Floats, Ints
from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.compiler.lanes import WIDTH
from setregions.runtime.guards import cached_in_standard_state

_VALUES_AT_ONCE = 1 << 16
_ROW_SECONDS, _FROM_MOMENTS = 2e-9, 40.0  # for one quadric at a point; a factor for a projection
_SAMPLE_SECONDS = 4e-8  # for one sample of one row
_SLICE_SECONDS = 2e-4


class RankTest(Test):
    """θ passes when lowest ≤ rank(θ) ≤ highest."""

    def __init__(
        self, differences: Differences, tie_order: Ints, highest: int, lowest: int = 1
    ) -> None:
        self.differences, self.lowest, self.highest = differences, lowest, highest
        self.is_quadratic = differences.is_quadratic
        self.chart_radius = differences.chart_radius if differences.projective else None
        self._m = len(tie_order)
        self.point_cost = self._m // 2 * isinstance(differences, LocalDifferences)
        self.point_seconds = _ROW_SECONDS * self._m
        if isinstance(differences, LocalDifferences):  # from moments, or else from the data
            self.nonlinear = differences.nonlinear
            self.exact_seconds = _SAMPLE_SECONDS * self._m * max(differences.chart_radius**2, 300.0)
            from_data = 30.0 * differences.chart_radius**2
            self.point_seconds *= _FROM_MOMENTS if differences.projective else from_data
        self._ties_below = tie_order[0] > tie_order[1:]

    @cached_in_standard_state
    def _varying(self) -> Bools:
        varying = np.ones(self._m - 1, bool)
        varying[self.differences.vanishing()] = False
        return varying

    def _needs(self) -> tuple[int, int]:
        """How many of the varying Z_i must lie above Z_0, and how many below.

        Functions that vanish everywhere are settled by the tie order, not by bisection.
        """
        settled = self._ties_below[~self._varying].tolist()
        return self._m - self.highest - settled.count(False), self.lowest - 1 - settled.count(True)

    def one_sided(self) -> tuple[Ints, int]:
        """The i whose Z_i is not always Z_0, and how many of those must lie above it."""
        return 1 + np.flatnonzero(self._varying), self._needs()[0]

    def passes(self, points: Floats) -> Bools:
        return self._keeps(self.rank(points))

    def _keeps(self, ranks: Ints) -> Bools:
        low_enough = ranks <= self.highest
        return low_enough if self.lowest == 1 else low_enough & (self.lowest <= ranks)

    def passes_roughly(self, points: Floats, frame: Frame) -> Bools:
        if not isinstance(self.differences, LocalDifferences):
            return self.passes(points)
        differences, members = self.differences.rough(frame), np.empty(len(points), bool)
        step = max(4 * _VALUES_AT_ONCE // self._m, 1)
        for start in range(0, len(points), step):
            values = differences(points[start : start + step]).T
            signs = (values > 0.0).view(np.int8) - (values < 0.0).view(np.int8)
            signs[~self._varying], ranks = 0, np.empty(values.shape[1], np.int32)
            _count(writable(signs), self._ties_below, ranks)
            members[start : start + step] = self._keeps(ranks) & ~np.isnan(values).any(axis=0)
        return members

    def grid_seconds(self, points: int, d: int) -> float:
        own = self.differences
        held = own.filter_parameters if isinstance(own, LocalDifferences) else 0
        if not 0 < held < d:
            return super().grid_seconds(points, d)
        slices = points**held * (_SLICE_SECONDS + self.point_seconds * d / 4)
        return slices + _ROW_SECONDS * d * d * self._m * float(points) ** d

    def rank(self, points: Floats) -> Ints:
        """The exact rank at each point."""
        ranks = np.empty(len(points), np.int32)
        step = max(4 * _VALUES_AT_ONCE // self._m // WIDTH, 1) * WIDTH
        for start in range(0, len(points), step):
            batch, own = points[start : start + step], ranks[start : start + step]
            signs = writable(self.differences.signs_at(batch).T)
            if _count(signs, self._ties_below, own):
                unsure = (signs.T == 0) & self._varying
                for k in np.flatnonzero(unsure.any(axis=1)):
                    chosen = np.flatnonzero(unsure[k])
                    signs[chosen, k] = self.differences.exact_signs_at(batch[k], chosen)
                _count(signs, self._ties_below, own)
        return ranks

    def inequalities(self, frame: Frame, chart: Floats | None = None) -> Inequalities:
        """At least m − highest of the Z_i must lie above Z_0, and at least lowest − 1 below."""
        rows, builder = self.differences.enclose(frame, chart)
        undecided, (need_above, need_below) = np.flatnonzero(self._varying), self._needs()
        above = Inequalities.at_least(need_above, rows, undecided, builder)
        if self.lowest == 1:
            return above
        opposite = negated(rows, len(frame.origin))
        below = Inequalities.at_least(need_below, opposite, undecided, builder, True)
        return above.intersect(below)

    def radius(self, frame: Frame) -> float:
        need, _ = self._needs()
        if need <= 0:
            return math.inf
        radii = np.sort(self.differences.radii(frame)[self._varying])
        return float(radii[-need]) if need <= len(radii) else 1.0

    def quadrics(self) -> Group | None:
        if not isinstance(self.differences, QuadricDifferences) or self.lowest > 1:
            return None
        rows, ties_above = np.flatnonzero(self._varying), ~self._ties_below[self._varying]
        need, _ = self._needs()
        return Group(self.differences, rows.tolist(), ties_above.tolist(), need)


@kernel
def _count(signs: Ints, ties_below: Bools, ranks: Ints) -> bool:
    """Find the rank for each column of signs; is any sign 0?"""
    zeros = False
    for k in range(len(ranks)):
        ranks[k] = 1
    for i in range(len(signs)):
        row, tie = signs[i], np.int8(ties_below[i])
        for k in range(len(ranks)):
            ranks[k] += row[k] < tie
            zeros |= row[k] == 0
    return zeros
