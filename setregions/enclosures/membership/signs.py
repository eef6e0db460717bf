"""The rank test of the LAD, robust and oracle methods."""

import math

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.whitening import residual_map
from setregions.enclosures.membership.base import Test
from setregions.enclosures.signs.arrangement import Arrangement, ArrangementBoxes
from setregions.enclosures.signs.boxes import FlipBoxes
from setregions.enclosures.signs.far_boxes import RADIUS, far_chart, has_no_far_member
from setregions.enclosures.signs.on_planes import on_nearest_planes
from setregions.enclosures.signs.points import FlipSums
from setregions.enclosures.signs.search import ALWAYS_SETTLED
from setregions.engine.enclosure_table import blank_enclosures
from setregions.engine.inequalities import Inequalities
from setregions.runtime.arrays import Bools, Floats, Ints
from setregions.runtime.guards import cached_in_standard_state

_SMALL_SECONDS, _FIRST_DEPTH = 3e-5, 4


class FlipTest(Test):
    """θ passes when its least rank is at most m − q. The engine sees one function: membership."""

    def __init__(self, sums: FlipSums, m: int, q: int) -> None:
        self._sums, self._m, self._need = sums, m, q - sums.always_above
        self.chart_radius: float | None = math.sqrt(len(sums.data)) if sums.signs_only else 0.0
        self.point_seconds = 1e-9 * sums.signs.size + 2e-6 * 1.3 ** min(len(sums.free), 40)
        self._is_small = sums.data.shape[1] <= 3 and self.point_seconds < _SMALL_SECONDS
        """Whether a call of the builder costs more than some dozen boxes do."""

    def rank(self, points: Floats) -> Ints:
        return self._m - self._sums.always_above - self._sums.most_above(points)

    def passes(self, points: Floats) -> Bools:
        return self._sums.most_above(points, self._need) >= self._need

    def surely_passes(self, points: Floats) -> Bools:
        if len(self._sums.free) <= ALWAYS_SETTLED:
            return self.passes(points)
        return self._sums.surely_above(points, self._need)

    def alternatives(self, point: Floats, frame: Frame) -> list[Floats]:
        sums = self._sums
        return list(on_nearest_planes(sums.data, frame, point)) if sums.signs_only else []

    def radius(self, frame: Frame) -> float:
        d = len(frame.origin)
        if not self._is_small or callable(self._sums.forced):
            return math.inf
        return RADIUS if has_no_far_member(self._builder(frame, far_chart(d)), d) else math.inf

    def inequalities(self, frame: Frame, chart: Floats | None = None) -> Inequalities:
        d = len(frame.origin)
        blank = blank_enclosures(1, d, _FIRST_DEPTH if self._is_small else -math.inf)
        return Inequalities.at_least(1, blank, builder=self._builder(frame, chart))

    def _builder(self, frame: Frame, chart: Floats | None) -> ArrangementBoxes | FlipBoxes:
        sums, residuals = self._sums, residual_map(self._sums.data, frame, self._sums.unit)
        if chart is not None:
            residuals = residuals.times(chart)
        if sums.signs_only:
            return ArrangementBoxes(self._arrangement, residuals, self._need)
        return FlipBoxes(sums, self._forced_signs(), residuals, self._need)

    @cached_in_standard_state
    def _arrangement(self) -> Arrangement:
        return Arrangement(self._sums, self._forced_signs())

    def _forced_signs(self) -> Ints:
        if callable(self._sums.forced):
            raise ValueError(
                "this deviation has the point test only: to be paved, its function may use just "
                "arithmetic, sqrt, exp, log, sin, cos, tan, arctan, tanh and abs, and no branch"
            )
        return np.asarray(self._sums.forced, np.int8)
