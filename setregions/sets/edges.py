"""Where an outer set reaches the edge of its window, beyond which nothing is known."""

from collections.abc import Callable

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.engine.tree import Pieces, Tree
from setregions.runtime.arrays import Bools, Floats
from setregions.sets.domain import Domain
from setregions.sets.extremes import Extremes, LinearRange, Objective
from setregions.sets.geometry.support import each_support

_AT_EDGE, _NEAR_EDGE = 1.0 - 2.0**-20, 0.97  # of the window's radius


def open_sides(
    domain: Domain,
    tree: Tree,
    rows: Floats,
    estimate: Floats,
    maximise: Callable[[Objective], Extremes] | None,
) -> Bools:
    """For each row c, does the set leave the window with c·θ below the estimate's, and above?

    It may go on from there for any distance. `maximise` can show that it stays clear after all.
    """
    if not domain.windowed:
        return np.zeros((len(rows), 2), bool)
    edge = _Edge(domain, rows, estimate if domain.box is None else estimate.clip(*domain.box.T))
    reached = np.zeros(edge.count, bool)
    for _, outer in tree.pieces():
        reached |= (edge.bounds(domain.frame, outer, edge.middle) > edge.middle).any(axis=0)
    if maximise is not None and reached.any():
        found = maximise(edge)
        reached &= np.maximum(found.upper, found.best) > edge.middle
    return reached.reshape(2, -1).T


class _Edge(LinearRange):
    """The `Objective` of both ends of c·θ, on the edge of the window only."""

    def __init__(self, domain: Domain, rows: Floats, estimate: Floats) -> None:
        super().__init__(rows, 0.0)
        self._domain, self.middle = domain, super().values(estimate[None])[0]

    def values(self, points: Floats) -> Floats:
        near = self._domain.shares(self._domain.frame.to_frame(points)) > _NEAR_EDGE
        return np.where(near[:, None], super().values(points), -np.inf)

    def goals(self, best: Floats) -> Floats:
        return np.where(best > self.middle, np.inf, self.middle)

    def bounds(self, frame: Frame, pieces: Pieces, goals: Floats) -> Floats:
        bounds = np.full((len(pieces.cut), self.count), -np.inf)
        touching = at_edge(pieces, self._domain)
        bounds[touching] = super().bounds(frame, Pieces._make(x[touching] for x in pieces), goals)
        return bounds


def at_edge(pieces: Pieces, domain: Domain) -> Bools:
    """Which pieces may reach the edge of the window."""
    radius, k = domain.lattice.radius, domain.round_axes
    near = domain.shares(np.abs(pieces.centre) + pieces.half) >= _AT_EDGE
    pieces = Pieces._make(x[near] for x in pieces)
    faces = np.tile(np.vstack([-np.eye(len(radius)), np.eye(len(radius))]), (len(pieces.cut), 1, 1))
    centre, half = (x / radius * (np.arange(len(radius)) < k) for x in (pieces.centre, pieces.half))
    slopes = np.concatenate([faces, centre[:, None]], axis=1) / radius
    support = (slopes @ pieces.centre[..., None])[..., 0] + each_support(pieces, slopes)
    # On the ball, ‖c + δ‖² = 2·c·(c + δ) − ‖c‖² + ‖δ‖².
    support[:, -1] = 2.0 * support[:, -1] + (half**2 - centre**2).sum(axis=1)
    near[near] = (support >= _AT_EDGE).any(axis=1)
    return near
