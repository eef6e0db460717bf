"""How far does the set reach where `need` of some concave quadrics are non-negative?

The answer is the largest, over subsets of that size, of a convex problem. The search branches on
whether a quadric belongs to the subset; each one forced in lowers the bound.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from setregions.arithmetic.arrays import Floats, Ints
from setregions.arithmetic.rounding import SAFETY, gamma
from setregions.enclosures.multipliers import (
    EXCLUDED,
    FORCED,
    FREE,
    enclose,
    follow_ray,
    maximise,
    single_supports,
    support,
)

_MOST_NODES = 200_000
# With this damping, a problem with no maximum has its solution beyond FAR.
_DAMPING, _FAR = 2.0**-20, 2.0**12


class Flats(Protocol):
    """Exact knowledge of the directions along which some quadrics are all constant."""

    def unseen(self, rows: list[int], k: int) -> Floats:
        """A basis, in z, of those directions if objective k is constant along them."""

    def escapes(self, rows: list[int], k: int) -> bool:
        """Is it proven that members reach infinity along one, and objective k with them?"""


class Reach(NamedTuple):
    bound: float
    point: Floats
    """A proposed member that comes close to the bound."""


class Subsets:
    """The set where `need` of the forms are non-negative, and all of the `required` ones."""

    def __init__(self, forms: Floats, noise: Floats, need: int, required: int = 0) -> None:
        """The required forms come last. Each is within noise·‖x‖₁² of its function."""
        self.forms = 0.5 * (forms + forms.transpose(0, 2, 1))
        count, width, _ = forms.shape
        # ‖x‖₁² ≤ width·‖x‖². The second term covers the rounding of any weighted sum of forms.
        self.noise = width * (noise + gamma(count + 4) * np.abs(forms).max(axis=(1, 2))) * SAFETY
        self._need, self._optional, d = need, count - required, width - 1
        most = min(count, max(need, 0) + required) + 1
        self._lower, self._vectors = np.empty((d, d)), np.empty((2, d))
        lists = np.empty((most, d)), np.empty((most, most)), np.empty((3, most))
        self._space = self._lower, *lists, np.empty(most, np.int64)
        self._ranked = np.empty((1, most + 1))

    def reaches(
        self,
        directions: Floats,
        errors: Floats,
        tolerance: float,
        flats: Flats | None = None,
        floor: float = 0.0,
    ) -> list[Reach]:
        """Bound c·z for each row c, whose error is given, to within `tolerance` of the bound.

        A bound of `floor` times the length of c is always good enough.
        """
        lengths = np.linalg.norm(directions, axis=1)
        scales = np.ldexp(1.0, np.frexp(lengths)[1])
        directions, errors = directions / scales[:, None], errors / scales
        singles = np.empty((len(directions), self._optional))
        space = np.empty(1, np.int64), np.empty(1), self._lower, self._vectors
        single_supports(self.forms, self.noise, directions, errors, space, singles)
        found = (
            self._search(k, c, errors[k], singles[k], tolerance, floor, flats)
            for k, c in enumerate(directions)
        )
        return [Reach(x.bound * scale, x.point) for x, scale in zip(found, scales, strict=True)]

    def _search(
        self,
        k: int,
        c: Floats,
        error: float,
        singles: Floats,
        tolerance: float,
        floor: float,
        flats: Flats | None,
    ) -> Reach:
        need, point, far = self._need, np.zeros(len(c)), 4.0 * _FAR * c
        if need <= 0 or need > len(singles):
            return Reach(math.inf if need <= 0 else -math.inf, point)
        for row in np.flatnonzero(singles == math.inf) if flats is not None else ():
            singles[row] = self._solve(np.array([row]), np.zeros(1), far, c, error, 0.0, flats, k)[
                1
            ]
        ceiling = float(np.partition(singles, -need)[-need])
        best, closed, goal = 0.0, 0.0, floor
        # Each entry: the forced quadrics, their multipliers, the solution, its bound, all states.
        states: Ints = np.full(len(self.forms), FREE, np.int8)
        stack: list[tuple[Ints, Floats, Floats, float, Ints]] = [
            (np.empty(0, np.int64), np.empty(0), far, ceiling, states)
        ]
        for _ in range(_MOST_NODES):
            if not stack:
                break
            rows, weights, z, bound, states = stack.pop()
            forced, rivals = int(np.count_nonzero(rows < len(singles))), singles > goal
            usable = rivals & (states[: len(singles)] != EXCLUDED)
            if bound <= goal or np.count_nonzero(usable) < need:
                continue
            length, choice = follow_ray(
                self.forms, singles, goal, states, need, z, (self._vectors[0], self._ranked)
            )
            gain = min(length, 1e9) * float(c @ z)
            if gain > best:
                best, point, goal = gain, min(length, 1e9) * z, max(goal, gain * (1.0 + tolerance))
            if bound > goal and best > _FAR and flats is not None:
                holding = np.flatnonzero(usable & self._holds(z)[: len(singles)])
                if len(singles) == len(states) and flats.escapes(holding.tolist(), k):
                    return Reach(math.inf, np.zeros(len(c)))
            if bound <= goal:
                continue
            if choice < 0 or (forced == need and choice < len(singles)):
                closed = max(closed, bound)
                continue
            if choice < len(singles):
                stack.append((rows, weights, z, bound, _with(states, choice, EXCLUDED)))
            rows, weights = np.append(rows, choice), np.append(weights, 0.0)
            z, own = self._solve(rows, weights, z, c, error, goal, flats, k)
            stack.append((rows, weights, z, min(bound, own), _with(states, choice, FORCED)))
        left = max((entry[3] for entry in stack), default=0.0)
        return Reach(min(max(goal, closed, left), ceiling), point)

    def _holds(self, z: Floats) -> Ints:
        x = np.append(1.0, z)
        return self.forms @ x @ x > -1e-9 * (x @ x)

    def _solve(
        self,
        rows: Ints,
        weights: Floats,
        start: Floats,
        c: Floats,
        error: float,
        goal: float,
        flats: Flats | None,
        k: int,
    ) -> tuple[Floats, float]:
        """Update the multipliers; return the solution, and a rigorous bound."""
        z, enough = np.empty(len(c)), goal * (1.0 - 1e-9)
        was_far = start @ start > _FAR**2
        if was_far:
            np.maximum(weights, 0.1, out=weights)
            if (
                maximise(self.forms, rows, weights, c, _DAMPING, -math.inf, z, self._space)
                == math.inf
            ):
                return start, math.inf
        if not (was_far and z @ z > _FAR**2):
            maximise(self.forms, rows, weights, c, 2.0**-40, enough, z, self._space)
        weights[weights < 1e-9 * weights.max()] = 0.0
        bound = self._bound(self.forms, self.noise, rows, weights, c, error)
        if bound == math.inf and z @ z <= _FAR**2 and flats is not None:
            bound = self._bound_across(
                flats.unseen(rows[weights > 0.0].tolist(), k), rows, weights, c, error
            )
        return z, bound

    def _bound(
        self, forms: Floats, noise: Floats, rows: Ints, weights: Floats, c: Floats, error: float
    ) -> float:
        centre, work = self._vectors
        radii = enclose(forms, noise, rows, weights, self._lower, centre)
        return support(self._lower, centre, radii, c, error, work)

    def _bound_across(
        self, flat: Floats, rows: Ints, weights: Floats, c: Floats, error: float
    ) -> float:
        """Nothing changes along `flat`, so only a cross-section needs bounding.

        Its equations come as a further form. If they failed to meet every line along the true
        directions, the sum would stay singular, and give no bound.
        """
        if not len(flat):
            return math.inf
        across = np.zeros((1, *self.forms.shape[1:]))
        across[0, 1:, 1:] = -flat.T @ flat
        noise = np.append(
            self.noise[rows], across.shape[1] * gamma(len(flat) + len(rows) + 4) * len(flat)
        )
        forms, numbers = np.concatenate([self.forms[rows], across]), np.arange(len(rows) + 1)
        return self._bound(forms, noise, numbers, np.append(weights, weights.sum()), c, error)


def _with(states: Ints, row: int, state: int) -> Ints:
    changed = states.copy()
    changed[row] = state
    return changed
