"""Search the part of a region about its estimate, in a window that grows until that is clear."""

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.enclosures.separable.form import SeparableTest
from setregions.engine.budget import Budget
from setregions.runtime.arrays import Bools, Floats
from setregions.sets.separable.contact import distances
from setregions.sets.separable.search import NEAR_EDGE, CellSearch

_FIRST_EDGE, _FIRST_REACH, _MOST_REACH = 8.0, 16.0, 1024.0  # standard errors
_HUGE = 300.0  # standard errors of one parameter
_CLIMB_AFTER, _CLIMB_STEPS = 60, 60  # rough cells, and rounds
_ROUGH_AT_ONCE = 96
_CONTACT_SECONDS = 3e-6


class WindowSearch(CellSearch):
    """The window is a box in a frame of φ, and in each cell a box of w.

    Where the gradient is singular no cell can be settled. Such cells are left out of the window,
    with all that touch them, once they are proven to be cut off from the estimate.

    Attributes
    ----------
    inside : the leaves that are in the window.
    far : likely members that are not.
    runaway : a likely member so far off that the search has ended, or None.
    """

    def __init__(self, test: SeparableTest, whole: Frame, rows: Floats) -> None:
        nonlinear = test.form.nonlinear
        lower = np.linalg.qr(whole.matrix[nonlinear].T).R.T
        frame = Frame(whole.origin[nonlinear], lower * np.sign(lower.diagonal()))
        errors = np.hypot.reduce(rows @ whole.matrix, axis=1, initial=0.0)
        super().__init__(test, frame, rows, whole.origin, errors)
        self.errors = np.hypot.reduce(whole.matrix, axis=1, initial=0.0)
        # Between the next two kinks, the fit may have a minimum of its own, with members about it.
        self.edges[:], self.reach = _FIRST_EDGE * (4 if self.form.has_kinks else 1), _FIRST_REACH
        self.add(*self.limits.T)
        self.far, self.runaway = np.empty((0, len(self.start))), None
        self._steps, self._may_climb = np.zeros(1), not self.form.has_poles

    @property
    def limits(self) -> Floats:
        """Of the window, in the frame."""
        return self.edges.reshape(2, -1).T * [-1.0, 1.0]

    def run(self, tolerance: float, budget: Budget) -> None:
        """Until the bounds are within the tolerance, or no cell can be split."""
        while not self._is_huge():
            self._grow()
            rough, loose = self.wanted(tolerance, self.inside())
            budget.spend(_CONTACT_SECONDS * len(rough))
            if self._may_climb and np.count_nonzero(rough) > _CLIMB_AFTER:
                self._may_climb = False
                self._climb(budget)
                continue
            # Rough cells take their turn by their distance, as the far ones may never matter.
            steps = np.sort(self._steps[rough])[:_ROUGH_AT_ONCE]
            chosen = loose | (rough & (self._steps <= steps.max(initial=0.0)))
            if not chosen.any():
                return
            self.replace(chosen, self.halves(chosen), tolerance, budget)

    def inside(self) -> Bools:
        """Which leaves are in the window. Witnesses in the others move to `far`."""
        centre, half, _, is_rough, _, _ = self.leaves
        if not is_rough.any():
            self._steps = np.zeros(len(half))
            return ~is_rough
        starts = (np.abs(centre) - half).max(axis=1) <= 0.0
        self._steps, parts = distances(centre - half, centre + half, starts, is_rough)
        left_out = np.isinf(self._steps) & np.isin(parts, parts[is_rough])
        z = self.frame.to_frame(self.witnesses[:, self.form.nonlinear])[:, None]
        lost = ((np.abs(z - centre[left_out]) - half[left_out]).max(axis=2) <= 0.0).any(axis=1)
        if lost.any():
            self.far = self.witnesses[lost]
            self.best[lost], self.witnesses[lost] = self.least[lost], self.start
        return ~left_out

    def _climb(self, budget: Budget) -> None:
        """Follow members outward by random steps, to learn soon whether the region is huge."""
        rng, own = np.random.default_rng(0), len(self.rows)
        kept = self.best.copy(), self.witnesses.copy()
        z = before = self.frame.to_frame(self.witnesses[:own, self.form.nonlinear])
        steps, sizes = 0.1 * z, [0.0] * 8
        for _ in range(_CLIMB_STEPS):
            lengths, turns = np.exp(rng.normal(size=(2, 4, own, 1)))
            aside = 0.1 * (0.2 * np.abs(z) + np.abs(steps) + 1.0) * rng.normal(size=(4, *z.shape))
            self.try_points(np.concatenate(z + lengths * steps + turns * aside), budget)
            self.crowded = self.crowded[:0]
            if self._is_huge():
                return
            before, z = z, self.frame.to_frame(self.witnesses[:own, self.form.nonlinear])
            steps = z - before + 0.4 * steps
            sizes.append((np.abs(self.witnesses[:own] - self.start) / self.errors).sum())
            if 0.0 < sizes[-1] < 1.1 * sizes[-9]:
                break
        self.best, self.witnesses = kept  # those members may be apart from the estimate

    def _grow(self) -> None:
        k = len(self.frame.origin)
        for side in np.flatnonzero(self.best[-2 * k :] > NEAR_EDGE * self.edges):
            slab, (end, axis) = self.limits, divmod(side, k)
            self.edges[side] *= 2.0 if self.edges[side] < 4.0 * _FIRST_EDGE else 4.0
            slab[axis] = np.sort([slab[axis, end], self.limits[axis, end]])
            self.add(*slab.T)
        if len(self.crowded):
            self.reach, self.crowded = 4.0 * self.reach, self.crowded[:0]

    def _is_huge(self) -> bool:
        first = len(self.rows) * self.form.has_poles  # those may come from another search
        points = np.concatenate([self.crowded, self.witnesses[first:]])
        away = (np.abs(points - self.start) / self.errors).max(axis=1)
        if away.max() > _HUGE or (len(self.crowded) and self.reach >= _MOST_REACH):
            self.runaway = points[away.argmax()]
        return self.runaway is not None

    def upper(self) -> Floats:
        """Bounds in the window; infinite on a side where members may leave it."""
        own, upper = len(self.rows), self.leaves.upper[self.inside()]
        at_edge = upper[(upper[:, own:] >= self.edges).any(axis=1), :own]
        is_open = (at_edge > self.least[:own]).any(axis=0)
        if self.runaway is not None:
            is_open |= self.rows @ self.runaway > self.least[:own]
        return np.where(is_open, np.inf, upper[:, :own].max(axis=0, initial=-np.inf))
