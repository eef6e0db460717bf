"""Search a whole box of the nonlinear parameters, with every value of the linear ones."""

from collections.abc import Callable

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.engine.budget import Budget
from setregions.runtime.arrays import Bools, Floats
from setregions.sets.domain import centre_and_half
from setregions.sets.separable.search import CellSearch, Leaves
from setregions.sets.separable.windows import WindowSearch


class CoverSearch(CellSearch):
    """Covers `limits` in `frame`, in cells along its axes."""

    narrowest = 2.0**-20
    """A rough cell as narrow as this holds a singular point, and ends the search."""

    def __init__(self, near: WindowSearch, frame: Frame, limits: Floats) -> None:
        super().__init__(near.test, frame, near.rows, near.start, near.units)
        self.add(*limits.T)

    def needed(self, cells: Leaves) -> Leaves:
        return cells

    def run(self, tolerance: float, budget: Budget) -> None:
        """With an infinite tolerance, only until every bound is finite."""
        while True:
            everywhere = np.ones(len(self.leaves.half), bool)
            rough, loose = self.wanted(min(tolerance, 1.0), everywhere)
            chosen = rough if rough.any() or tolerance == np.inf else loose
            if not chosen.any() or (self.leaves.half[rough] < self.narrowest).any():
                return
            self.replace(chosen, self.needed(self.halves(chosen)), min(tolerance, 1.0), budget)

    def upper(self) -> Floats:
        return self.leaves.upper[:, : len(self.rows)].max(axis=0, initial=-np.inf)


class BoxSearch(CoverSearch):
    """For the limits of each parameter within a user's box, which is finite in φ."""

    def __init__(
        self, near: WindowSearch, box: Floats, contains: Callable[[Floats], Bools]
    ) -> None:
        own, self._box, self._contains = box[near.form.nonlinear], box, contains
        middle, half = centre_and_half(own)
        super().__init__(near, Frame(middle, np.diag(half)), np.tile([-1.0, 1.0], (len(own), 1)))
        self._rates[:] = 1.0  # those at the estimate say little about so wide a box

    def kept(self, cells: Leaves, values: Floats, points: Floats) -> Leaves:
        """Cells whose members all lie beyond a face are dropped, and witnesses moved to it."""
        (low, high), count = self._box.T, len(self.rows)
        moved = np.isfinite(values) & ((points < low) | (high < points)).any(axis=1)
        for k in np.flatnonzero(moved[:count]):
            points[k] = points[k].clip(low, high)
            values[k] = self.rows[k] @ points[k] if self._contains(points[k]) else -np.inf
        upper = cells.upper[:, :count]
        np.minimum(upper, np.append(-low, high), out=upper)
        return cells.take(np.flatnonzero(~(upper < np.append(-high, low)).any(axis=1)))
