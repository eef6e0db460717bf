"""Membership over boxes, for methods that use only the signs of the residuals.

Membership is constant on each face of the arrangement of the planes ε_t = 0. A box that many planes
cross is bounded with their signs left open. Where few cross it, all their signs are tried, 0
included, and if only one plane matters, the box is cut along it.
"""

import itertools
import math

import numpy as np

from setregions.arithmetic.arrays import Floats, Ints
from setregions.arithmetic.products import Columns
from setregions.arithmetic.rounding import SAFETY, column_norms_up, gamma, power_of_two_above
from setregions.enclosures.flip_boxes import boxes_at_once, is_narrow, most_nodes
from setregions.enclosures.flip_points import FlipSums
from setregions.enclosures.flip_search import NEED
from setregions.enclosures.planes import planes_of
from setregions.enclosures.sign_tables import (
    DOUBT,
    FEW,
    GAVE_UP,
    MOST_VARIABLES,
    judge_boxes,
    signs_on,
)
from setregions.engine.comparisons import HOPELESS, SIDES, local_rows

_STATES = np.array(list(itertools.product((-1, 0, 1), repeat=FEW)))


class Arrangement:
    """The samples of a `FlipSums`, arranged by plane."""

    def __init__(self, sums: FlipSums, folds: Ints) -> None:
        self.sums = sums
        self.planes = planes_of(sums.data, np.append(sums.free, np.flatnonzero(folds)))
        samples, orientation = self.planes[:2]
        n, p = sums.basis.columns.value.shape
        # On this grid every sum of samples is exact, so sums can be updated from box to box.
        grid = power_of_two_above(math.sqrt(n)) * 2.0**-49
        columns = np.rint(sums.basis.columns.value[samples] / grid) * grid * orientation[:, None]
        error = column_norms_up(sums.basis.columns.error[:, None])[0]
        self.off = (math.sqrt(n) * error + n * math.sqrt(p) * grid) * SAFETY
        flips = np.full(n, -1)
        flips[sums.free] = np.arange(len(sums.free))
        signs = np.ascontiguousarray(sums.signs.T[samples])
        self.folds = folds
        self.samples = (
            columns,
            signs,
            folds[samples] * orientation,
            flips[samples],
            *self.planes[2:],
        )
        self._known: dict[bytes, int] = {}

    def exact_verdict(self, oriented: Ints, need: int) -> int:
        """+1 or −1 for one sign of each oriented sample; `GAVE_UP` if it cannot be decided."""
        key = oriented.tobytes()
        if key not in self._known:
            values = np.zeros(len(self.folds), np.int64)
            values[self.planes.samples] = oriented * self.planes.orientation
            values = np.where(self.folds, self.folds * np.abs(values), values)
            columns = Columns(values[:, None].astype(np.float64), np.zeros(1))
            try:
                count = self.sums.settle(columns, values.astype(object), need)
                self._known[key] = 1 if count >= need else -1
            except ValueError:
                self._known[key] = GAVE_UP
        return self._known[key]


class ArrangementBoxes:
    """A `Fitter` of one function whose sign gives membership."""

    def __init__(self, arrangement: Arrangement, residuals: Columns, need: int) -> None:
        """`residuals` takes (1, z) to the residuals."""
        self._arrangement, self._residuals, self._need = arrangement, residuals, need
        samples, orientation = arrangement.planes[:2]
        self._rows = np.ascontiguousarray((residuals.value[samples] * orientation[:, None]).T)
        # Per unit of each coordinate: a residual's error, and the rounding of evaluating it.
        self._errors = residuals.error + gamma(len(self._rows) + 2) * np.abs(self._rows).max(axis=1)
        self.batch = self.box_batch = boxes_at_once(len(arrangement.sums.free), 4 * self._rows.size)

    def fit(self, centres: Floats, reach: Floats, boxes: Ints, functions: Ints) -> Floats:
        centres, reach = centres[boxes], reach[boxes]
        errors = (self._errors[0] + (np.abs(centres) + reach) @ self._errors[1:]) * SAFETY
        tables, crossing = self._tables(centres, reach, errors)
        cube = tables.reshape(-1, 3, 3, 3)
        decided = (np.abs(tables) == 1).all(axis=1)
        # For each plane, its three verdicts, and whether the other planes leave them as they are.
        lines = np.stack([cube[:, :, 0, 0], cube[:, 0, :, 0], cube[:, 0, 0, :]], axis=1)
        alone = (tables[:, None] == lines[:, np.arange(FEW)[:, None], _STATES.T + 1]).all(axis=2)
        each, plane = np.arange(len(tables)), alone.argmax(axis=1)
        below, on, above = lines[each, plane].T
        usable, even = decided & alone.any(axis=1), (below == on) & (on == above)

        rows = self._rows[:, crossing[each, plane]].T * np.where(usable & ~even, above, 0)[:, None]
        forms = np.zeros((len(rows), rows.shape[1], rows.shape[1]))
        forms[:, 0, 0] = rows[:, 0] + (rows[:, 1:] * centres).sum(axis=1) + on * (usable & even)
        forms[:, 0, 1:] = rows[:, 1:] * reach
        hopeless = (tables == GAVE_UP).any(axis=1) & is_narrow(self._residuals, reach)
        noise = np.where(hopeless, HOPELESS, errors * (usable & ~even))
        fitted = local_rows(forms, centres, reach, 1.0 * ~usable, noise)
        fitted[:, SIDES] = np.where(usable & ~even & (below == above), above, 0)
        return fitted

    def _tables(self, centres: Floats, reach: Floats, errors: Floats) -> tuple[Ints, Ints]:
        """Each box's verdict in each of `_STATES`, and a sample of each plane that crosses it."""
        arrangement, (count, n) = self._arrangement, (len(centres), self._rows.shape[1])
        sums, plane = arrangement.sums, arrangement.planes.plane
        problem = sums.problem(0, MOST_VARIABLES + 2 * len(sums.basis.inverse_gram))
        problem.numbers[NEED] = self._need
        tables, crossing = (
            np.empty((count, len(_STATES)), np.int8),
            np.empty((count, FEW), np.int64),
        )
        states, work = np.zeros((2, n), np.int8), np.empty((2, n))
        parts = np.zeros((2 + 2 * FEW, *problem.spread.shape))
        space = states, work, np.empty(n, np.int64), parts, np.empty((3, len(sums.signs)))
        limits = arrangement.off, sums.basis.skew, most_nodes(len(sums.free))
        places = self._rows, centres, reach, errors
        judge_boxes(problem[:], arrangement.samples, places, limits, space, tables, crossing)
        for box in np.flatnonzero((tables == DOUBT).any(axis=1)):
            signs_on(self._rows, centres[box], reach[box], errors[box], work, states[0])
            for state in np.flatnonzero(tables[box] == DOUBT):
                for sample, sign in zip(crossing[box], _STATES[state], strict=True):
                    states[0, (plane == plane[sample]) & (sample >= 0)] = sign
                tables[box, state] = arrangement.exact_verdict(states[0], self._need)
        return tables, crossing
