"""Membership over boxes, where some residuals have a forced sign and some are free to flip."""

import numpy as np

from setregions.arithmetic.products import Columns
from setregions.arithmetic.rounding import EPS, SAFETY, column_norms_up, gamma
from setregions.enclosures.signs.points import FlipSums
from setregions.enclosures.signs.search import (
    ALWAYS_SETTLED,
    NEED,
    NODES,
    TIED,
    VARIABLES,
    Problem,
    search,
)
from setregions.engine.cut_builder import CutBuilder, Cuts
from setregions.engine.enclosure_table import NARROW
from setregions.runtime.arrays import Bools, Floats, Ints
from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.deadline import heed_deadline
from setregions.runtime.work import count_work

_SAMPLES_AT_ONCE = 2048  # whose signs stay in the cache
_MOST_BRANCHED = 2 * ALWAYS_SETTLED  # flips


def most_nodes(flips: int) -> int:
    """How long the search for one box may take. With many flips, branching gains nothing."""
    if flips <= ALWAYS_SETTLED:
        return 8 << flips
    return 30_000 if flips <= _MOST_BRANCHED else 2


def boxes_at_once(flips: int, work: int) -> int:
    """Some tens of milliseconds of boxes, if each takes `work` operations besides the flips."""
    if flips > _MOST_BRANCHED:
        work += 4000 * flips
    else:
        work += int(2e4 * 1.35 ** min(flips, ALWAYS_SETTLED)) if flips else 8000
    return max(100_000_000 // work, 4)


def is_narrow(lengths: Floats, half: Floats, flips: int) -> Bools:
    """Do residuals whose columns have these lengths change little over each box?

    Without branching a box is cheap, and all that splitting can gain is in its width.
    """
    return (half * lengths[1:]).max(axis=1) < NARROW / (16 if flips > _MOST_BRANCHED else 1)


def by_sample(signs: Ints, samples: Ints) -> Ints:
    """A row of m signs for each of these samples."""
    rows = np.empty((len(samples), len(signs)), np.int8)
    order = np.argsort(samples)
    for start in range(0, len(order), _SAMPLES_AT_ONCE):
        heed_deadline()
        places = order[start : start + _SAMPLES_AT_ONCE]
        rows[places] = signs.take(samples[places], axis=1).T
    return rows


class FlipBoxes(CutBuilder):
    """Cuts each box by a search over the flips."""

    def __init__(self, sums: FlipSums, forced_signs: Ints, residuals: Columns, need: int) -> None:
        """`residuals` takes (1, z) to the residuals."""
        self._sums, self._lengths, self._need = sums, residuals.lengths(), need
        forced, values = np.flatnonzero(forced_signs), residuals.value
        self._free, columns = values[sums.free], sums.basis.columns.value[forced]
        sides = forced_signs[forced].astype(np.float64)
        self._forced = values[forced], sides, columns, by_sample(sums.signs, forced)
        self._others = len(forced)
        self._fixed, self._offs = sums.fixed_sums(residuals, np.append(sums.free, forced))
        # Moving to a box and adding the forced samples rounds each term of the sums; by
        # Cauchy–Schwarz, the absolute terms add up to at most the product of the lengths.
        basis = column_norms_up(sums.basis.columns.lengths()[:, None])[0]
        rounding = gamma(len(forced) + 2 * len(self._offs) + 8)
        self._offs = self._offs + 2.0 * rounding * basis * self._lengths
        self.batch = self.box_batch = boxes_at_once(len(sums.free), self._fixed.size * len(forced))

    def cuts(self, centres: Floats, half: Floats) -> Cuts:
        sums, (count, d) = self._sums, centres.shape
        problem = sums.problem(d, self._others)
        problem.numbers[NEED] = self._need
        # Each column's error, times the largest size of its coordinate on the box.
        offs = (self._offs[0] + (np.abs(centres) + half) @ self._offs[1:]) * SAFETY
        normals, cuts, gave_up = np.empty((count, d)), np.empty((count, 2)), np.empty(count, bool)
        limits = sums.basis.skew, most_nodes(len(sums.free))
        given = self._fixed, self._free, self._forced, centres, half, offs, *limits
        _cut_boxes(problem, *given, np.empty(1 + d), normals, cuts, gave_up)
        count_work(problem.seconds())
        inner, outer = cuts.clip(-2.0 * d, 2.0 * d).T  # beyond every normal·ξ
        remainders = (
            0.5 * (outer - inner) + 4.0 * d * EPS
        )  # covers its own and the middle's rounding
        if gave_up.any():
            gave_up &= is_narrow(self._lengths, half, len(sums.free))
        return Cuts(normals, 0.5 * (inner + outer), remainders, gave_up)


@kernel
def _localise(row: Floats, centre: Floats, half: Floats, local: Floats) -> None:
    """Turn an affine function of z into one of ξ."""
    local[0] = row[0]
    for j in range(len(centre)):
        local[0] += row[1 + j] * centre[j]
        local[1 + j] = row[1 + j] * half[j]


@kernel
def _cut_boxes(
    problem: Problem,
    fixed: Floats,
    free: Floats,
    forced: tuple[Floats, Floats, Floats, Ints],
    centres: Floats,
    half: Floats,
    offs: Floats,
    skew: float,
    most: int,
    local: Floats,
    normals: Floats,
    cuts: Floats,
    gave_up: Bools,
) -> None:
    start, weights, numbers = problem.sums[0], problem.weights, problem.numbers
    rows, sides, columns, signs = forced
    d, (_, p, m) = centres.shape[1], start.shape
    for box in range(len(centres)):
        for k in range(p):
            for i in range(m):
                start[0, k, i] = fixed[0, k, i]
            for j in range(d):
                centre, width = centres[box, j], half[box, j]
                for i in range(m):
                    start[0, k, i] += fixed[1 + j, k, i] * centre
                    start[1 + j, k, i] = fixed[1 + j, k, i] * width
        for v in range(len(free)):
            _localise(free[v], centres[box], half[box], weights[v])
        numbers[VARIABLES] = len(free)
        for t in range(len(rows)):
            _localise(rows[t], centres[box], half[box], local)
            swing = 0.0
            for j in range(d):
                swing += abs(local[1 + j]) * (1.0 + (d + 2) * EPS)  # covers the sum's rounding
            # For any slope in [−1, 1], |x| − slope·x lies between 0 and its value at an end.
            slope, bulge = 1.0 if local[0] > 0.0 else -1.0, 0.0
            if abs(local[0]) < swing:
                slope, v = local[0] / swing, numbers[VARIABLES]
                ends = (1.0 - slope) * (swing + local[0]), (1.0 + slope) * (swing - local[0])
                bulge = 0.5 * max(ends) * SAFETY  # covers the three roundings of an end
                for k in range(p):
                    problem.directions[v, k] = columns[t, k]
                for i in range(m):
                    problem.coefficients[v, i] = bulge * signs[t, i]
                numbers[VARIABLES] += 1
            for j in range(1 + d):
                weight = sides[t] * (slope * local[j] + (0.0 if j else bulge))
                for k in range(p):
                    step = weight * columns[t, k]
                    for i in range(m):
                        start[j, k, i] += step * signs[t, i]
        cuts[box, 0], cuts[box, 1] = search(problem, offs[box], skew, most)
        gave_up[box] = numbers[NODES] > most or (numbers[TIED] and cuts[box, 0] < np.inf)
        for j in range(d):
            normals[box, j] = problem.normal[j]
