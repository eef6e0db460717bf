"""Search all stable plants, for an output-error model."""

import math

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.rounding import gamma
from setregions.engine.budget import Budget
from setregions.runtime.arrays import Bools, Floats
from setregions.sets.separable.cover import CoverSearch
from setregions.sets.separable.search import Leaves
from setregions.sets.separable.windows import WindowSearch

_FIRST_CELLS, _CELLS_PER_SAMPLE = 50, 40
_PROBES = 32  # for each pole


def stable_box(poles: int) -> Floats:
    """Limits on the f of every stable plant."""
    return np.array([[-1.0, 1.0]]) * [[math.comb(poles, j + 1)] for j in range(poles)]


class StableSearch(CoverSearch):
    """Covers every f whose poles lie in the closed unit disc, and every value of the rest."""

    def __init__(self, near: WindowSearch) -> None:
        k, n = len(near.frame.origin), near.test.signs.shape[1]
        super().__init__(near, Frame(np.zeros(k), np.eye(k)), stable_box(k))
        self.learn(near)
        self.narrowest = 2.0**-12 / n**k
        # Near the unit circle, a cell is a fraction of 1/n wide.
        self.seconds = self.models.seconds * _FIRST_CELLS * (_CELLS_PER_SAMPLE * n) ** (k - 1)
        """About the least work that could give finite bounds."""

    def needed(self, cells: Leaves) -> Leaves:
        return cells.take(_may_be_stable(cells.centre, cells.half))

    def probe(self, budget: Budget) -> None:
        """Look for members at some stable plants, most of them near the unit circle."""
        k = len(self.frame.origin)
        angles = np.random.default_rng(0).uniform(0.0, np.pi, (k, _PROBES * k))
        taps = np.ones((_PROBES * k, 1))
        for reflection in np.sin(0.5 * np.pi * np.cos(angles)):  # Levinson's recursion
            taps = np.pad(taps, [(0, 0), (0, 1)])
            taps = taps + reflection[:, None] * taps[:, ::-1]
        self.try_points(-taps[:, 1:], budget)


def _may_be_stable(centre: Floats, half: Floats) -> Bools:
    """A stable F is at least 0 at ±1, which with `stable_box` is exact for one or two poles."""
    k = centre.shape[1]
    signs = np.array([np.ones(k), (-1.0) ** np.arange(1, k + 1)]).T
    least = centre @ signs - half.sum(axis=1, keepdims=True)
    return (least <= 1.0 + gamma(2 * k + 2) * 2.0 ** (k + 1)).all(axis=1)
