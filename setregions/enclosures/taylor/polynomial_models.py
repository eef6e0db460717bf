"""Models of Z on boxes, for signals that are polynomials in θ. The data are read only once."""

from typing import NamedTuple

import numpy as np

from setregions.arithmetic.monomials import Monomials
from setregions.arithmetic.rounding import EPS
from setregions.enclosures.taylor.moments import Moments
from setregions.enclosures.taylor.projection import LEAST, MIDDLE, MOST
from setregions.enclosures.taylor.statistics import Models, Places, statistic
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.work import count_work

# Shares of the least Z_0 at a part's centre, up to which its lower bound is raised: to pass some
# rows, and to pass all but a few, which most often excludes the box.
_SOME, _NEARLY_ALL, _FEW = 0.7, 0.85, 4
_MOST_PARTS = 128  # of one box that are undecided at once
_ENTRY_SECONDS = 1.7e-9  # for each entry of a Gram matrix


class PolynomialModels(NamedTuple):
    """Away from the estimate, Z_0 bends far more than the other Z_i.

    So given `ceilings`, which bound each Z_i everywhere, a box gets at most one rough model of each
    Z_i, and Z_0 is bounded on many parts of it.
    """

    moments: Moments
    projects: bool
    terms: Monomials
    ceilings: Floats | None

    def _models(self, places: Places, enough: Floats, degree: int) -> Models:
        if self.ceilings is None:
            return statistic(self.projects, self.moments, self.terms, enough, places)
        count_work(_ENTRY_SECONDS * self.moments.grams[0].size * len(enough))
        return statistic(self.projects, self.moments, self.terms, enough, places, degree)

    def _references(self, centres: Floats, half: Floats) -> Models:
        each = np.arange(len(half))
        return self._models(Places(0 * each, each, centres, half), np.zeros(len(half)), 3)

    def pairs(
        self, centres: Floats, half: Floats, boxes: Ints, rows: Ints
    ) -> tuple[Models, Models]:
        """Z_0 on each box, and Z_i for each pair of a box and a row of signs."""
        references = self._references(centres, half)
        least = references.bounds[:, LEAST]
        if self.ceilings is None:
            return references, self._models(Places(rows, boxes, centres, half), least[boxes], 2)
        own = Models.unknown(len(rows), self.terms)
        most = own.bounds[:, MOST]
        most[:] = self.ceilings[rows]
        self._raise(references.bounds, centres, half, boxes, most)
        is_left = ~(most < least[boxes])
        # If a few of many are left, the engine asks for them again only where they matter.
        is_left &= ((np.bincount(boxes, is_left) > _FEW) | (np.bincount(boxes) <= _FEW))[boxes]
        if is_left.any():
            places = Places(rows[is_left], boxes[is_left], centres, half)
            found = self._models(places, least[boxes[is_left]], 2)
            for whole, part in zip(own, found, strict=True):
                whole[is_left] = part
            most[:] = np.fmin(most, self.ceilings[rows])
            self._raise(references.bounds, centres, half, boxes, most)
        return references, own

    def _raise(
        self, bounds: Floats, centres: Floats, half: Floats, boxes: Ints, most: Floats
    ) -> None:
        """Halve each box until the LEAST of Z_0 passes those of its `most` that are in reach."""
        owners, least, middle = np.arange(len(half)), bounds[:, LEAST], bounds[:, MIDDLE]
        closed, counts = np.full(len(half), np.inf), np.bincount(boxes)
        ranked = most[np.lexsort((most, boxes))]
        nearly_all = ranked[np.cumsum(counts) - 1 - _FEW * (counts > _FEW)]
        while True:
            goals, reached = np.zeros(len(closed)), most < _SOME * middle[boxes]
            np.maximum.at(goals, boxes[reached], most[reached])
            goals = np.where(nearly_all < _NEARLY_ALL * middle, nearly_all, goals)
            is_open = (least < goals[owners]) & (half.max(axis=1) > 2.0**-10)
            is_open &= (np.bincount(owners, is_open) <= _MOST_PARTS)[owners]
            np.minimum.at(closed, owners[~is_open], least[~is_open])
            if not is_open.any():
                bounds[:, LEAST] = closed
                return
            owners, centres, half = owners[is_open], centres[is_open], half[is_open]
            step = 0.5 * half * (np.arange(half.shape[1]) == half.argmax(axis=1, keepdims=True))
            centres, half = (
                np.vstack([centres - step, centres + step]),
                np.tile(half - step, (2, 1)),
            )
            half += EPS * (np.abs(centres) + half)  # covers the rounding of the centres
            found, owners = self._references(centres, half).bounds, np.tile(owners, 2)
            least = np.fmax(found[:, LEAST], np.tile(least[is_open], 2))
            np.minimum.at(middle, owners, found[:, MIDDLE])
