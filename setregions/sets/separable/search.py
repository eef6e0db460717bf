"""Branch and bound on cells: boxes of the nonlinear parameters, with all linear ones."""

from typing import NamedTuple

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.functions.enclosing import AT_CENTRE, FEW_SWITCHES
from setregions.arithmetic.rounding import SAFETY, TINY, gamma, powers_of_two_above
from setregions.enclosures.separable.cells import CellModels
from setregions.enclosures.separable.form import SeparableTest
from setregions.enclosures.separable.supports import Aims, search_cells, work_space
from setregions.engine.budget import Budget
from setregions.runtime.arrays import Bools, Floats, Ints
from setregions.runtime.guards import standard_fp_state

NEAR_EDGE, CLEAR = 0.7, 0.95  # shares of a window: members beyond one, and bounds within the other
_FEWEST_BOXES, _MOST_BOXES = 64, 1 << 13  # tried within one cell
_TRIAL_BOXES, _TRIAL_REACH = 8, 4.0  # in the search for a witness at one φ
_ROUGH = 2.0  # slack, in standard errors
_ROW_SECONDS, _BOX_SECONDS = 4e-9, 6e-6  # for each coefficient of a row, and for a box besides
_CELLS_AT_ONCE = 48
_NARROWEST = 2.0**-36  # of a cell's distance from the origin, so that halving is exact


class Leaves(NamedTuple):
    """The cells that may hold members."""

    centre: Floats
    half: Floats
    upper: Floats
    """[cell, function]."""
    is_rough: Bools
    """Whether the models were too poor to say much."""
    changes: Floats
    boxes: Ints

    def take(self, chosen: Bools | Ints | slice) -> "Leaves":
        return Leaves._make(x[chosen] for x in self)


def _joined(parts: list[Leaves]) -> Leaves:
    return Leaves._make(np.concatenate(x) for x in zip(*parts, strict=True))


class CellSearch:
    """Maximises each of `rows` times θ, and then each −z_j and z_j of `frame`, a frame of φ.

    Attributes
    ----------
    best, witnesses : the largest values at points that are very likely members, and those points.
    reach : cells are searched where |w_j| is at most this, or entirely where that is possible.
    crowded : a likely member that was found near the end of the reach, if any.
    """

    def __init__(
        self, test: SeparableTest, frame: Frame, rows: Floats, start: Floats, units: Floats
    ) -> None:
        """`start` is a member, and `units` are about the standard errors of `rows` times θ."""
        self.models, self.frame, self.rows = CellModels(test, frame), frame, rows
        self.test, self.form, self.start, self.units = test, test.form, start, units
        k, count = len(frame.origin), len(rows) + 2 * len(frame.origin)
        self.best, self.witnesses = np.zeros(count), np.tile(start, (count, 1))
        self.best[: len(rows)] = rows @ start
        self.least = self.best.copy()
        self.reach, self.crowded = np.inf, np.empty((0, len(start)))
        self.edges = np.full(2 * k, np.inf)
        """Of the window, below and then above, as positive numbers."""
        self.leaves = self.unknown(np.empty((0, k)), np.empty((0, k)))
        half = np.full((1, k), 2.0**-9)
        first = self.models.build(frame.to_frame(start[None, self.form.nonlinear]), half, AT_CENTRE)
        self.is_usable, self._rates = bool(first.slack[0] < _ROUGH), (first.changes / half)[0]

    def unknown(self, centre: Floats, half: Floats) -> Leaves:
        upper, boxes = (
            np.full((len(half), len(self.best)), np.inf),
            np.full(len(half), _FEWEST_BOXES),
        )
        return Leaves(centre, half, upper, np.ones(len(half), bool), np.zeros(half.shape), boxes)

    def add(self, low: Floats, high: Floats) -> None:
        """Search a further box, whose limits have few bits."""
        box = self.unknown(0.5 * (low + high)[None], 0.5 * (high - low)[None])
        self.leaves = _joined([self.leaves, box])

    def learn(self, other: "CellSearch") -> None:
        """Take over another search's better witnesses."""
        (better,) = np.nonzero((other.best > self.best)[: len(self.rows)])
        self.best[better], self.witnesses[better] = other.best[better], other.witnesses[better]

    def aims(self, tolerance: float) -> tuple[Floats, Floats, Floats]:
        """For each function: the value to beat, by how much a bound may exceed it, and a unit."""
        own = self.best[: len(self.rows)]
        widths = np.tile(np.add(*np.split(own, 2)), 2)
        margins = np.maximum(tolerance * widths, 2.0**-36 * np.abs(own))
        return (
            np.concatenate([own, NEAR_EDGE * self.edges]),
            np.concatenate([margins, (CLEAR - NEAR_EDGE) * self.edges]),
            np.concatenate([np.maximum(widths, self.units) + TINY, self.edges]),
        )

    def wanted(self, tolerance: float, among: Bools) -> tuple[Bools, Bools]:
        """The rough cells to split, and those whose bounds are among the worst of a function."""
        best, margins, _ = self.aims(tolerance)
        leaves = self.leaves
        among = among & (leaves.half > _NARROWEST * (1.0 + np.abs(leaves.centre))).all(axis=1)
        excess = np.where((among & ~leaves.is_rough)[:, None], leaves.upper - best, -np.inf)
        worst = np.where(np.isfinite(excess), excess, 0.0).max(axis=0, initial=0.0)
        return among & leaves.is_rough, (excess > np.maximum(margins, 0.4 * worst)).any(axis=1)

    def halves(self, chosen: Bools) -> Leaves:
        """Halve each cell across the axis that causes most of its error."""
        parents = self.leaves.take(chosen)
        usual = self._rates * parents.half
        is_known = (parents.changes.sum(axis=1) > 0.0) & (parents.changes.sum(axis=1) < np.inf)
        changes = np.where(is_known[:, None], parents.changes, usual)
        shares = (x / x.max(axis=1, keepdims=True) for x in (changes, usual))
        axes = np.maximum(next(shares), 0.6 * next(shares)).argmax(axis=1)
        if self.form.has_kinks:  # they may lie across an axis along which nothing else changes
            axes = parents.half.argmax(axis=1)
        step = 0.5 * parents.half * (axes[:, None] == np.arange(usual.shape[1]))
        halves = parents._replace(half=parents.half - step, changes=0.0 * step)
        both = _joined([halves._replace(centre=parents.centre + x) for x in (-step, step)])
        return both.take(np.arange(len(both.half)).reshape(2, -1).T.ravel())

    def try_points(self, points: Floats, budget: Budget) -> None:
        """Look for better witnesses at these points of the frame."""
        leaves, cells = self.leaves, self.unknown(points, np.full(points.shape, 2.0**-30))
        cells.boxes[:], reach, self.reach = _TRIAL_BOXES, self.reach, min(self.reach, _TRIAL_REACH)
        try:
            self.replace(np.ones(len(leaves.half), bool), cells, 0.1, budget)
        finally:
            self.leaves, self.reach = leaves, reach

    def kept(self, cells: Leaves, values: Floats, points: Floats) -> Leaves:
        """The newly bounded cells that matter. Their likely members may be changed in place."""
        return cells

    def replace(self, chosen: Bools, cells: Leaves, tolerance: float, budget: Budget) -> None:
        """Put bounded `cells` in place of the chosen ones, as far as the budget goes."""
        step, aims = min(self.models.batch, _CELLS_AT_ONCE), self.aims(tolerance)
        jobs = [cells.take(slice(x, x + step)) for x in range(0, len(cells.half), step)]
        done: list[Leaves] = []
        try:
            for leaves, best, points, seconds in budget.run(lambda x: self._bound(x, *aims), jobs):
                done.append(self.kept(leaves, best, points))
                better = best[: len(self.best)] > self.best
                self.witnesses[better] = points[: len(better)][better]
                self.best[better] = best[: len(better)][better]
                beyond = points[len(better) :][np.isfinite(best[len(better) :])]
                self.crowded = beyond if len(beyond) else self.crowded
                budget.spend(seconds)
                budget.heed()
        finally:
            self.leaves = _joined([self.leaves.take(~chosen), *done, *jobs[len(done) :]])

    @standard_fp_state
    def _bound(self, leaves: Leaves, *aims: Floats) -> tuple[Leaves, Floats, Floats, float]:
        """Also returns any values above the best, then those of ±w_j near the reach, with points.

        Each point of a cell across a few kinks is in one case of them, so the largest bound holds.
        A case goes on beyond its kink, so its points are no witnesses.
        """
        opens = self.models.open_switches(leaves.centre, leaves.half)
        opens[opens > FEW_SWITCHES] = 0
        found = leaves._replace(
            upper=np.full(leaves.upper.shape, -np.inf),
            is_rough=np.zeros(len(opens), bool),
            changes=np.zeros(leaves.changes.shape),
            boxes=leaves.boxes.copy(),
        )
        count, seconds = len(self.best) + 2 * len(self.form.linear), 0.0
        values, points = np.full(count, -np.inf), np.zeros((count, len(self.start)))
        for case in None, *range(1 << FEW_SWITCHES):
            own = opens == 0 if case is None else (opens > 0) & (case < 1 << opens)
            if own.any():
                part, *reached, spent = self._in_case(leaves.take(own), case, *aims)
                for whole, new in zip(found[2:], part[2:], strict=True):
                    whole[own] = np.maximum(whole[own], new)
                values, points = reached if case is None else (values, points)
                seconds += spent
        return found.take(found.upper[:, 0] != -np.inf), values, points, seconds

    def _in_case(
        self, leaves: Leaves, case: int | None, best: Floats, margins: Floats, scales: Floats
    ) -> tuple[Leaves, Floats, Floats, float]:
        models, (size, k), d = self.models, leaves.half.shape, len(self.start)
        cells, own, count = models.build(leaves.centre, leaves.half, case), len(best), d - k
        grain = powers_of_two_above(np.nan_to_num(cells.radius)) / 16.0
        reaches = np.minimum(np.ceil(cells.radius / grain) * grain, self.reach)
        is_cut = ~(cells.radius <= reaches)

        # The functions: rows·θ, ∓z, and ∓w over the reach, where that cuts the cell short.
        z, w = (np.zeros((size, len(models.factors), x)) for x in (k, count))
        z[:, 0], z[:, (1 + count) * np.arange(1, 1 + k), range(k)] = leaves.centre, leaves.half
        w[:, 1 : 1 + count] = np.eye(count) * (is_cut / self.reach)[:, None, None]
        values, kept = cells.parameters @ self.rows.T, len(models.factors)
        polynomials = np.concatenate([values[:, :kept], -z, z, -w, w], axis=2)
        # The errors: φ's own, the rounding of rows·θ, and its terms above degree 2.
        sizes = np.where(models.all_factors[:, -1] < 0, 1.0, reaches[:, None])[:, None]
        errors = cells.rounding + gamma(d + 1) * (sizes @ np.abs(cells.parameters))[:, 0]
        errors = errors @ np.abs(self.rows.T) + (sizes[..., kept:] @ np.abs(values[:, kept:]))[:, 0]
        errors = np.pad(errors * SAFETY + 2.0**-1000, [(0, 0), (0, 2 * d)])

        def extended(x: Floats, value: float) -> Floats:
            return np.concatenate([x, np.full((*x.shape[:-1], 2 * count), value)], axis=-1)

        aims = Aims(
            polynomials,
            errors,
            extended(leaves.upper, np.inf),
            extended(best, NEAR_EDGE),
            extended(margins, CLEAR - NEAR_EDGE),
            extended(scales, 0.1),
            np.full(own + 2 * count, -1),
            np.zeros((own + 2 * count, d)),
            leaves.boxes.copy(),
        )
        work = work_space(cells, aims)
        search_cells(cells, reaches, models.factors, k, models.need, aims, work)
        # Members at the end of the reach may go on beyond it, so the cell's bounds say nothing.
        is_open = aims.upper[:, own:].max(axis=1, initial=0.0) >= 1.0
        upper = np.where(is_open[:, None], leaves.upper, aims.upper[:, :own])
        is_rough = ~(cells.slack < _ROUGH) | is_open | (upper == np.inf).any(axis=1)
        boxes = np.minimum(leaves.boxes << (aims.boxes == leaves.boxes), _MOST_BOXES)
        found = leaves._replace(upper=upper, is_rough=is_rough, changes=cells.changes, boxes=boxes)

        terms = np.pad(aims.points, [(0, 0), (0, 1)], constant_values=1.0)[:, models.all_factors]
        points = (terms.prod(axis=2)[:, None] @ cells.parameters[aims.finder])[:, 0]
        seconds = size * models.seconds + _BOX_SECONDS * 2 * aims.boxes.sum() + 2e-3
        seconds += _ROW_SECONDS * work.tally[0] * cells.sums[0, 0].size
        values = np.where(aims.finder >= 0, aims.best, -np.inf)
        return found, values, points, float(seconds)
