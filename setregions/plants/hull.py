"""Many linear inequalities at once, proven over the convex hull of a set of plants.

A search for one bound gives a half-space that holds every member. Sums of the half-spaces found so
far settle most further inequalities, so few of those need a search of their own.
"""

import numpy as np
from scipy.optimize import nnls

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.rounding import SAFETY, TINY, column_norms_up, gamma, powers_of_two_above
from setregions.engine.budget import Budget
from setregions.engine.tree import Pieces
from setregions.plants.members import Members
from setregions.runtime.arrays import Bools, Floats
from setregions.sets.bounding import verified
from setregions.sets.extremes import LinearRange

_TOLERANCE = 3e-3
_NEAREST = 24  # half-spaces from which a sum is chosen, besides one for each coordinate
_FOR_A_PAVING = 12  # directions in one search, which has a high fixed cost


class _RangeInFrame(LinearRange):
    """The `Objective` of both ends of c·z."""

    def __init__(self, frame: Frame, rows: Floats) -> None:
        super().__init__(rows, 0.5 * _TOLERANCE)
        self._frame = frame

    def values(self, points: Floats) -> Floats:
        return super().values(self._frame.to_frame(points))

    def bounds(self, frame: Frame, pieces: Pieces, goals: Floats) -> Floats:
        d = len(frame.origin)
        return super().bounds(Frame(np.zeros(d), np.eye(d)), pieces, goals)


class Hull:
    """The convex hull of the members, in the coordinates z that move the first `size` parameters.

    Attributes
    ----------
    found : exact members θ: those farthest along the axes, and those that refuted an inequality.
    half : a bound on each |z_j|.
    """

    def __init__(self, members: Members, size: int, budget: Budget) -> None:
        self._members, self._size, self._budget = members, size, budget
        region, self._radius = members.region, np.inf
        self._quadrics = quadrics = region.quadrics
        self._sides, self._limits = np.empty((0, size)), np.empty(0)
        self.found = np.empty((0, len(region.names)))
        if members.known is not None:
            self.found = members.known[None]
        if quadrics is not None:
            self.frame = quadrics.frame
            self._within = None if members.box is None else quadrics.within(members.box)
            self._find_box()
            if members.box is not None:
                self._add_faces(members.box[:size])
            if quadrics.is_star_shaped:
                self._radius = float(quadrics.semi_axes().max())
        if members.paving is not None and (quadrics is None or not self.is_bounded):
            self._quadrics, self.frame, self._radius = None, members.paving.frame, np.inf
            self._size = 1 + int(np.flatnonzero(self.frame.matrix[:size].any(axis=0))[-1])
            self._sides, self._limits = np.empty((0, self._size)), self._limits[:0]
            self._find_box()

    def _find_box(self) -> None:
        axes = np.eye(self._size)
        limits, points = self._search(np.vstack([axes, -axes]))
        self.half = np.where(np.isfinite(limits), np.abs(limits), np.inf).reshape(2, -1).max(axis=0)
        self._keep(points[np.isfinite(limits)])

    def _add_faces(self, box: Floats) -> None:
        """A search can be loose where only faces bind. The frame's matrix is lower triangular."""
        origin, matrix = self.frame.origin[: self._size], self.frame.matrix[: self._size]
        sides = np.vstack([-matrix, matrix])[:, : self._size]
        limits = np.nextafter(np.append(origin - box[:, 0], box[:, 1] - origin), np.inf)
        scales = powers_of_two_above(np.abs(sides).max(axis=1))
        self._add(sides / scales[:, None], limits / scales)

    def _add(self, sides: Floats, limits: Floats) -> None:
        finite = np.isfinite(limits)
        self._sides = np.vstack([self._sides, sides[finite]])
        self._limits = np.append(self._limits, limits[finite])

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.half).all())

    @property
    def points(self) -> Floats:
        """The z of the members found; the origin if there is none."""
        if not len(self.found):
            return np.zeros((1, self._size))
        return self.frame.to_frame(self.found)[:, : self._size]

    def _search(self, directions: Floats) -> tuple[Floats, Floats]:
        """Bound each c·z and keep that half-space. Also returns a θ near each bound, or NaN."""
        rows = np.pad(directions, ((0, 0), (0, len(self.frame.origin) - self._size)))
        if self._quadrics is None:
            assert self._members.paving is not None
            found = self._members.paving.maximise(_RangeInFrame(self.frame, rows), self._budget)
            limits, points = found.upper[len(rows) :], found.witnesses[len(rows) :]
        else:
            question = rows, np.zeros(len(rows)), _TOLERANCE, self._within, self._budget
            limits, z = self._quadrics.supports(*question)
            points = self.frame.to_parameters(z)
        self._add(directions, limits)
        return limits, points

    def _keep(self, points: Floats) -> None:
        if self._quadrics is not None:
            members = self._members
            points = verified(members.region, self.frame.to_frame(points), 1e-6, members.box)
        self.found = np.vstack([self.found, points[np.isfinite(points).all(axis=1)]])

    def explore(self, row: Floats) -> None:
        """Find the members at both ends of row·θ."""
        direction = (row @ self.frame.matrix)[: self._size]
        if direction.any():
            limits, points = self._search(np.array([[1.0], [-1.0]]) * _unit(direction))
            self._keep(points[np.isfinite(limits)])

    def rough_bounds(self, directions: Floats) -> Floats:
        """Bound |c·z| for each c along the last axis, by a box and a ball."""
        by_ball = column_norms_up(directions[..., None])[..., 0] * self._radius
        return np.fmin(np.abs(directions) @ self.half, by_ball) * SAFETY + TINY

    def proves(self, directions: Floats, limits: Floats) -> bool:
        """Is c·z < limit for each row c? A member that refutes one is added to `found`."""
        if not len(self.found) and not (limits > 0.0).all():  # the origin stands in for a member
            return False
        left = ~(self.rough_bounds(directions) < limits)
        directions, limits, points = directions[left], limits[left], self.points
        # The likeliest to fail go first.
        reached = (points[:: 1 + len(points) // 16] @ directions.T).max(axis=0)
        room = (limits - reached) / self.rough_bounds(directions)
        order = np.argsort(room)
        directions, limits = directions[order], limits[order]
        while len(limits):
            self._budget.heed()
            self._budget.spend(3e-4 + 5e-8 * directions.size)
            settled = self._settled(self._best_sides(directions[0], points), directions, limits)
            if not settled[0]:
                step = len(limits) if self._quadrics else 1 + len(limits) // _FOR_A_PAVING
                first = len(self._limits)
                bounds, tops = self._search(_unit(directions[::step]))
                if np.isfinite(bounds[0]):
                    settled |= self._settled([first], directions, limits)
                if not settled[0]:
                    if directions[0] @ self.frame.to_frame(tops[0])[: self._size] >= limits[0]:
                        self._keep(tops[:1])
                    return False
            directions, limits = directions[~settled], limits[~settled]
        return True

    def _best_sides(self, direction: Floats, points: Floats) -> list[int]:
        """The half-spaces whose sum bounds c·z best: a linear program, as penalised NNLS."""
        scale = self.half.max()
        near = np.argsort(-self._sides @ direction)[: _NEAREST + self._size]
        sides = self._sides[near]
        distances = np.maximum(self._limits[near] - sides @ points.mean(axis=0), 1e-6 * scale)
        matrix = np.vstack([sides.T / distances, np.full(len(distances), 0.02 / scale)])
        weights, _ = nnls(matrix, np.append(_unit(direction), 0.0), maxiter=30 * matrix.size)
        return near[weights > 0.0].tolist()

    def _settled(self, chosen: list[int], directions: Floats, limits: Floats) -> Bools:
        """For any weights λ ≥ 0, c·z ≤ λ·(the sides' limits) + |(c − λ·sides)·z|."""
        sides, ends = self._sides[chosen], self._limits[chosen]
        weights = np.maximum(directions @ np.linalg.pinv(sides), 0.0)
        bounds = weights @ ends + self.rough_bounds(directions - weights @ sides)
        # Each of these terms meets one sum over the sides, and three more roundings.
        terms = (
            weights @ (np.abs(ends) + np.abs(sides) @ self.half) + np.abs(directions) @ self.half
        )
        return bounds + gamma(len(chosen) + 4) * terms < limits


def _unit(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), TINY)
