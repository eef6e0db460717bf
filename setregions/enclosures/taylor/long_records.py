"""On a long record, one Taylor model about the estimate serves nearly every box.

The signals change by about 1/√n over the region, so that model's remainder is tiny. Its moments
are re-expanded about each box as those of polynomials are, without reading the data again.
"""

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.monomials import monomials
from setregions.arithmetic.rounding import SAFETY, gamma
from setregions.enclosures.taylor.box_models import BoxModels
from setregions.enclosures.taylor.formula import Formula
from setregions.enclosures.taylor.moments import Moments
from setregions.enclosures.taylor.projection import ABOVE
from setregions.enclosures.taylor.statistics import Models, Places, statistic
from setregions.engine.enclosure_table import (
    BEND_HIGH,
    BEND_LOW,
    REMAINDER,
    VECTORS,
    blank_enclosures,
)
from setregions.engine.inequalities import EnclosureBuilder
from setregions.engine.refit import fit_seconds
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.memory import reusing_memory
from setregions.runtime.work import count_work

_LONG, _MOST_PARAMETERS = 4000, 3
_RADIUS = 8.01  # just beyond a window
# For each degree, the largest `least_error` with which it pays, times 10 for each parameter.
_ACCURATE = {2: 1e-7, 3: 1e-5}
_OF_BEND = 0.1  # the largest remainder on a box, as a share of the quadratic terms
_CALL_SECONDS = 1e-3


def builder_for(formula: Formula, signs: Ints, frame: Frame) -> EnclosureBuilder:
    """For a formula that is no polynomial."""
    builder, d = BoxModels(formula, signs, frame, None), len(frame.origin)
    if signs.shape[1] >= _LONG and d <= _MOST_PARAMETERS and not builder._runs_program:
        for degree, accurate in _ACCURATE.items():
            if _Central(builder, degree, np.arange(2)).least_error() < accurate * 10.0**d:
                return _LongRecord(builder, _Central(builder, degree, np.arange(len(signs))))
    return builder


class _Central(BoxModels):
    """Enclosures for boxes within ±_RADIUS only, from the given rows of signs."""

    def __init__(self, source: BoxModels, degree: int, rows: Ints) -> None:
        vars(self).update(vars(source))
        d, boxes = self._terms.d, np.zeros(len(rows), np.int64)
        self._degree, self._terms = degree, monomials(d, 2 * degree + 2)
        box = np.zeros((1, d)), np.full((1, d), _RADIUS)
        with reusing_memory():
            parts = [self._from_data(*box, boxes[x], rows[x]) for x in self._batches(boxes)]
        moments = Moments.joined(parts)
        # Dividing by _RADIUS rounds each factor of a re-expansion once more, on both sides.
        rounding = (moments.rounding + 2.0 * gamma(degree)) * SAFETY
        self.polynomial_moments = moments._replace(rounding=rounding)

    def _models(
        self,
        centres: Floats,
        half: Floats,
        boxes: Ints,
        rows: Ints,
        enough: Floats,
        variant: Formula | None = None,
    ) -> Models:
        """The remainders hold throughout the model's box, so in any part of it."""
        assert self.polynomial_moments is not None
        places = Places(rows, boxes, centres / _RADIUS, half / _RADIUS)
        return statistic(
            self._formula.projects, self.polynomial_moments, self._terms, enough, places
        )

    def least_error(self) -> float:
        """The remainder of row 1 at a point near the boundary, as a share of Z_0 there."""
        d, rows = self._terms.d, np.arange(2)
        point = np.full((1, d), 2.0), np.full((1, d), 2.0**-20)
        quadratics, bounds, _ = self._models(*point, 0 * rows, rows, np.zeros(2))
        return float(bounds[:, ABOVE].sum() / np.abs(quadratics[0, 0]))


class _LongRecord:
    """Reads the data only for boxes that the central model does not serve."""

    def __init__(self, from_data: BoxModels, central: _Central) -> None:
        self._from_data, self._central = from_data, central
        self.batch, self.box_batch = from_data.batch, from_data.box_batch

    def fit(self, centres: Floats, half: Floats, boxes: Ints, functions: Ints) -> Floats:
        d = centres.shape[1]
        within = ((np.abs(centres) + half).max(axis=1) * SAFETY < _RADIUS)[boxes]
        rows = blank_enclosures(len(boxes), d)
        if within.any():
            rows[within] = self._central.fit(centres, half, boxes[within], functions[within])
        vectors = rows[:, VECTORS:].reshape(len(rows), -1, d)
        bends = ((vectors[:, BEND_HIGH] - vectors[:, BEND_LOW]) * half[boxes] ** 2).sum(axis=1)
        # On a wide box, the curvature of Z is what hurts, and the data would do no better.
        is_wide = within & (half.max(axis=1) > 1.0)[boxes]
        poor = ~(is_wide | (rows[:, REMAINDER] <= _OF_BEND * bends))
        if poor.any():
            rows[poor] = self._from_data.fit(centres, half, boxes[poor], functions[poor])
        # The engine counts all rows as read from the data.
        count_work(_CALL_SECONDS + fit_seconds(self, boxes[poor]) - fit_seconds(self, boxes))
        return rows
