"""Where the poles of a family lie: the Schur–Cohn test, on Taylor models over boxes."""

import numpy as np

from setregions.arithmetic.arrays import Bools, Floats
from setregions.arithmetic.frame import Frame, homogeneous
from setregions.arithmetic.rounding import EPS, SAFETY, powers_of_two_above
from setregions.arithmetic.signals.spaces import Affine, Fixed
from setregions.arithmetic.signals.taylor import Taylor
from setregions.engine.tree import Pieces
from setregions.paving.extremes import on_pieces, two_sided_goals, upper_bounds
from setregions.plants.polynomials import Family

# Where a goal cannot be proven, these multiples of its margin are tried too.
_LADDER = 0.0, 4.0, 64.0


def pole_radii(family: Family, points: Floats) -> Floats:
    """The largest modulus of a pole at each θ, in floating point."""
    if family.length == 1:
        return np.zeros(len(points))
    taps = (family.matrix @ homogeneous(points)).T
    companions = np.tile(np.eye(family.length - 1, k=-1), (len(points), 1, 1))
    companions[:, 0] = np.nan_to_num(-taps[:, 1:] / taps[:, :1], posinf=1e100, neginf=-1e100)
    return np.abs(np.linalg.eigvals(companions)).max(axis=1)


def verdicts(family: Family, frame: Frame, pieces: Pieces) -> tuple[Bools, Bools]:
    """The pieces on which every polynomial is stable, and those on which none is.

    p is stable exactly if p₀·p − p_n·(p reversed), which is one shorter, is stable and starts with
    a positive coefficient.
    """
    source = Affine(family.matrix)
    p = on_pieces([source], frame, pieces).affine(source)
    sizes = np.abs(frame.homogeneous()) @ homogeneous(np.abs(pieces.centre) + pieces.half)
    rounding = EPS * (np.abs(family.matrix) @ sizes).sum(axis=0) * SAFETY  # of the family's matrix
    p = Taylor(p.space, p.coefficients, p.error + rounding, p.size, False)
    low, high = upper_bounds(p.window(0, 1), pieces)
    stable, unstable = (low[:, 0] < 0.0) | (high[:, 0] < 0.0), np.zeros(len(rounding), bool)
    # The steps below degenerate where real poles lie on both sides of the circle; this does not.
    for side in 1.0, -1.0:
        powers = Fixed(
            np.where(np.arange(family.length) % 2, side, 1.0)[::-1, None].copy(), np.ones((1, 1))
        )
        value = p.convolved(p.space.fixed(powers, 0)).window(family.length - 1, family.length)
        unstable |= upper_bounds(value * p.window(0, 1), pieces)[1][:, 0] <= 0.0
    for n in range(family.length - 1, 0, -1):
        scale = 1.0 / powers_of_two_above(p.size)
        p = Taylor(
            p.space, p.coefficients * scale[:, None, None], p.error * scale, p.size * scale, False
        )
        p = p.convolved(p.window(0, 1)) + p.reversed().convolved(-p.window(n, n + 1))
        p = p.window(0, n).at_most(np.full(len(scale), np.inf))
        low, high = upper_bounds(p.window(0, 1), pieces)
        stable, unstable = stable & (low[:, 0] < 0.0), unstable | (high[:, 0] <= 0.0)
    return stable, unstable


class PoleRadius:
    """The `Objective` of both ends of the largest modulus of a pole."""

    count = 2

    def __init__(self, family: Family, tolerance: float) -> None:
        self._family, self._tolerance, self._margin = family, tolerance, 0.0

    def values(self, points: Floats) -> Floats:
        return pole_radii(self._family, points)[:, None] * [-1.0, 1.0]

    def goals(self, best: Floats) -> Floats:
        goals = two_sided_goals(best, self._tolerance) + 2.0**-30
        self._margin = goals[1] - best[1]
        return goals

    def bounds(self, frame: Frame, pieces: Pieces, goals: Floats) -> Floats:
        bounds = np.tile([0.0, np.inf], (len(pieces.cut), 1))
        for side, sign in enumerate((-1.0, 1.0)):
            left = np.arange(len(bounds))
            for step in _LADDER:
                bound = goals[side] + step * self._margin
                if len(left) and 0.0 < sign * bound < np.inf:
                    some = Pieces._make(x[left] for x in pieces)
                    proven = verdicts(self._family.stretched(sign * bound), frame, some)[1 - side]
                    bounds[left[proven], side], left = bound, left[~proven]
        return bounds


class Instability:
    """The `Objective` that is 0 where a family is proven stable. It stops at a likely witness."""

    count = 1

    def __init__(self, family: Family) -> None:
        self._family = family

    def values(self, points: Floats) -> Floats:
        return pole_radii(self._family, points)[:, None] - 1.0

    def goals(self, best: Floats) -> Floats:
        return np.where(best > 1e-9, np.inf, 0.0)

    def bounds(self, frame: Frame, pieces: Pieces, goals: Floats) -> Floats:
        if goals[0] > 0.0:
            return np.full((len(pieces.cut), 1), np.inf)
        return np.where(verdicts(self._family, frame, pieces)[0], 0.0, np.inf)[:, None]
