"""Membership over boxes, for methods that use only the signs of the residuals.

Membership is constant on each face of the arrangement of the planes ε_t = 0. A box that many planes
cross is bounded with their signs left open. Where few cross it, all their signs are tried, 0
included, and if only one plane matters, the box is cut along it.
"""

import itertools
import math

import numpy as np

from setregions.arithmetic.products import Columns
from setregions.arithmetic.rounding import SAFETY, column_norms_up, power_of_two_above
from setregions.enclosures.signs.boxes import boxes_at_once, by_sample, is_narrow, most_nodes
from setregions.enclosures.signs.exclusion import (
    EXCLUDED,
    LIKELY,
    PASSED_ON,
    Effort,
    Parts,
    exclude_boxes,
)
from setregions.enclosures.signs.neighbourhoods import Neighbourhood, Neighbourhoods
from setregions.enclosures.signs.planes import planes_of
from setregions.enclosures.signs.points import FlipSums
from setregions.enclosures.signs.search import NEED
from setregions.enclosures.signs.sign_tables import (
    CROSSED,
    FEW,
    GAVE_UP,
    MOST_VARIABLES,
    PARTS,
    SETTLED,
    UNKNOWN,
    UNSURE,
    Samples,
    cut_along_planes,
    judge_boxes,
)
from setregions.engine.cut_builder import CutBuilder, Cuts
from setregions.runtime.arrays import Bools, Floats, Ints
from setregions.runtime.work import count_work

_STATES = np.array(list(itertools.product((-1, 0, 1), repeat=FEW)))
_TERM_SECONDS, _EXCLUDING = 2e-9, 10_000  # the second in operations for each box
_MOST_TO_EXCLUDE, _MOST_TO_SEEK = 100_000, 4000  # terms for one box
_MANY_BOXES = 24  # fewer are split faster than they are searched


class Arrangement:
    """The samples of a `FlipSums`, arranged by plane."""

    def __init__(self, sums: FlipSums, forced_signs: Ints) -> None:
        self.sums = sums
        self.planes = planes_of(sums.data, np.append(sums.free, np.flatnonzero(forced_signs)))
        samples, orientation, plane, family = self.planes
        n, p = sums.basis.columns.value.shape
        # On this grid every sum of samples is exact, so sums can be updated from box to box.
        # Rounding to it moves each entry by at most half a step.
        grid = power_of_two_above(math.sqrt(n)) * 2.0**-49
        columns = np.rint(sums.basis.columns.value[samples] / grid) * grid * orientation[:, None]
        error = column_norms_up(sums.basis.columns.error[:, None])[0]
        # The basis's error by Cauchy–Schwarz, plus the rounding to the grid.
        self.off = (math.sqrt(n) * error + n * math.sqrt(p) * 0.5 * grid) * SAFETY
        flips = np.full(n, -1)
        flips[sums.free] = np.arange(len(sums.free))
        signs = by_sample(sums.signs, samples)
        self.forced_signs = forced_signs
        forced = forced_signs[samples] * orientation
        self.samples = Samples(columns, signs, forced, flips[samples], plane, family)
        self._known: dict[bytes, int] = {}

    def exact_verdict(self, oriented: Ints, need: int) -> int:
        """+1 or −1 for one sign of each oriented sample; `GAVE_UP` if it cannot be decided."""
        key = oriented.tobytes()
        if key not in self._known:
            values = np.zeros(len(self.forced_signs), np.int64)
            values[self.planes.samples] = oriented * self.planes.orientation
            values = np.where(self.forced_signs, self.forced_signs * np.abs(values), values)
            columns = Columns(values[:, None].astype(np.float64), np.zeros(1))
            try:
                count = self.sums.most_above_for(columns, lambda _: values.astype(object), need)[0]
                self._known[key] = 1 if count >= need else -1
            except ValueError:
                self._known[key] = GAVE_UP
        return self._known[key]


class ArrangementBoxes(CutBuilder):
    """Cuts each box along the one plane that decides it, if there is one."""

    def __init__(self, arrangement: Arrangement, residuals: Columns, need: int) -> None:
        """`residuals` takes (1, z) to the residuals."""
        self._arrangement, self._lengths, self._need = arrangement, residuals.lengths(), need
        samples, orientation = arrangement.planes.samples, arrangement.planes.orientation
        self._rows = np.multiply(residuals.value.take(samples, axis=0).T, orientation, order="C")
        self._cubes = Neighbourhoods(
            arrangement.samples, self._rows, residuals.error, self._lengths
        )
        sums = arrangement.sums
        d = sums.data.shape[1] - 1
        # With fewer parameters, the engine's own boxes are few enough.
        self._excludes = d > 2 and not len(sums.free) and 0 < need < len(sums.signs)
        work = 4 * self._rows.size + _EXCLUDING * self._excludes
        self.batch = self.box_batch = boxes_at_once(len(sums.free), work)

    def cuts(self, centres: Floats, half: Floats) -> Cuts:
        count, errors = len(centres), self._cubes.errors(centres, half)
        near = self._cubes.around(centres, half)
        if self._excludes:
            d = centres.shape[1]
            found, _ = self._exclude(Effort(3 * d, d + 2, _MOST_TO_EXCLUDE), near, centres, half)
            tables: Ints = np.full((count, len(_STATES)), UNKNOWN, np.int8)
            crossing, left = np.full((count, FEW), -1), found == PASSED_ON
            tables[found == EXCLUDED] = -1
            tables[left], crossing[left] = self._tables(
                near, centres[left], half[left], errors[left]
            )
        else:
            tables, crossing = self._tables(near, centres, half, errors)
        normals, numbers = np.zeros(centres.shape), np.zeros((4, count))
        cut_along_planes(tables, crossing, self._rows, centres, half, errors, normals, numbers)
        middle, unknown, roundoff, beyond = numbers
        gave_up: Bools = np.zeros(count, bool)
        if flips := len(self._arrangement.sums.free):
            gave_up = (tables == GAVE_UP).any(axis=1) & is_narrow(self._lengths, half, flips)
        return Cuts(normals, middle, unknown, gave_up, roundoff, beyond.astype(np.int8))

    def likely_members(self, centres: Floats, half: Floats) -> Floats:
        """Each is in a polyhedron of members, or next to a face of members on some planes."""
        if len(centres) < (1 if self._excludes else _MANY_BOXES):
            return centres[:0]
        if not self._excludes:
            return self._on_included_planes(centres, half)
        effort = Effort(8 * centres.shape[1], 0, _MOST_TO_SEEK, seeks=True)
        found, points = self._exclude(effort, self._cubes.around(centres, half), centres, half)
        return points[found == LIKELY]

    def _on_included_planes(self, centres: Floats, half: Floats) -> Floats:
        cuts = self.cuts(centres, half)
        steps = cuts.middle / np.abs(cuts.normal).sum(axis=1)
        points = centres + steps[:, None] * np.sign(cuts.normal) * half
        return points[(cuts.beyond < 0) & (np.abs(steps) <= 1.0)]

    def _exclude(
        self, effort: Effort, near: Neighbourhood, centres: Floats, half: Floats
    ) -> tuple[Ints, Floats]:
        arrangement, (count, d) = self._arrangement, centres.shape
        n, (p, m), found = len(near.chosen), near.sums.shape, np.empty(count, np.int8)
        parts, states = Parts.empty(n, m, p, d, effort), np.stack([near.signs] * 2)
        shares = np.empty(len(parts.state))
        space = states, np.empty((2, n)), np.empty(n, np.int64), near.sums.copy(), shares
        limits = arrangement.off, arrangement.sums.basis.skew, self._need
        errors, points = self._cubes.errors(centres, half), centres.copy()
        places = near.chosen, self._cubes.rows(near), centres, half, errors
        work = exclude_boxes(
            parts, effort, arrangement.samples, places, limits, space, found, points
        )
        count_work(_TERM_SECONDS * p * work)
        return found, points

    def _tables(
        self, near: Neighbourhood, centres: Floats, half: Floats, errors: Floats
    ) -> tuple[Ints, Ints]:
        """Each box's verdict in each of `_STATES`, and a sample of each plane that crosses it."""
        arrangement = self._arrangement
        sums, plane = arrangement.sums, arrangement.planes.plane
        count, n, (p, m) = len(centres), len(near.chosen), near.sums.shape
        problem = sums.problem(0, MOST_VARIABLES + 2 * p)
        problem.numbers[NEED] = self._need
        tables = np.empty((count, len(_STATES)), np.int8)
        crossing = np.empty((count, FEW), np.int64)
        states, parts = np.empty((2, n), np.int8), np.zeros((PARTS, p, m))
        states[0], parts[SETTLED] = near.signs, near.sums
        space = states, np.empty((2, n)), np.empty(n, np.int64), parts, np.empty((4, max(m, p)))
        limits = arrangement.off, sums.basis.skew, most_nodes(len(sums.free))
        places = near.chosen, self._cubes.rows(near), centres, half, errors
        judge_boxes(problem, arrangement.samples, places, limits, space, tables, crossing)
        count_work(problem.seconds())
        for box in set((np.flatnonzero(tables == UNSURE) // len(_STATES)).tolist()):
            signs = self._cubes.signs(self._rows, centres[box], half[box])
            for state in np.flatnonzero(tables[box] == UNSURE):
                for sample, sign in zip(crossing[box], _STATES[state], strict=True):
                    signs[(plane == plane[sample]) & (sample >= 0)] = sign
                if (signs == CROSSED).any():  # rounding hides a sign that the kernel was sure of
                    break
                tables[box, state] = arrangement.exact_verdict(signs, self._need)
        return tables, crossing
