"""A family's values on arcs of the unit circle, as complex affine functions of z."""

from typing import NamedTuple

import numpy as np
from flint import arb
from numpy.typing import NDArray

from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.frame import Frame
from setregions.arithmetic.products import accurate_entries
from setregions.arithmetic.rounding import EPS, SAFETY, TINY, gamma
from setregions.plants.polynomials import Family

Complexes = NDArray[np.complex128]


def float_up(ball: arb) -> float:
    """A double at or above every number of the ball."""
    x = float(ball.upper())
    return x if arb(x) >= ball.upper() else float(np.nextafter(x, np.inf))


class Arcs(NamedTuple):
    """Each arc lies within `reach` of its `point`, a value of the delay e^(−iω·dt)."""

    points: Complexes
    reach: Floats

    @classmethod
    def at(cls, angles: list[arb], widths: Floats | float = 0.0) -> "Arcs":
        """The arcs within `widths` of some angles."""
        pairs = [angle.sin_cos() for angle in angles]
        points = np.array([complex(float(c), -float(s)) for s, c in pairs])
        errors = np.array([float_up(s.rad() + c.rad()) for s, c in pairs])
        return cls(points, (widths + errors + 2.0 * EPS) * SAFETY)


class Spectrum(NamedTuple):
    """On arc k the value is within errors[k]·(1, |z|) of values[k]·(1, z)."""

    values: Complexes
    errors: Floats

    @classmethod
    def of(cls, family: Family, frame: Frame, arcs: Arcs) -> "Spectrum":
        (taps, _), errors = accurate_entries(family.matrix, frame.homogeneous())
        errors = errors + EPS * np.abs(family.matrix) @ np.abs(frame.homogeneous())
        # Repeated synthetic division gives the Taylor coefficients about each point.
        shifted = np.tile(taps.astype(complex)[:, None, :], (1, len(arcs.points), 1))
        for done in range(family.length - 1):
            for k in range(family.length - 2, done - 1, -1):
                shifted[k] += arcs.points[:, None] * shifted[k + 1]
        powers = np.vander(arcs.reach, family.length, increasing=True).T[1:, :, None]
        moved = (modulus_up(shifted[1:]) * powers).sum(axis=0)
        # Each tap meets one complex product and one sum for each of its powers.
        growth = np.vander(1.0 + 2.0 * arcs.reach, family.length, increasing=True)
        rounding = growth @ (errors + gamma(8 * family.length) * np.abs(taps))
        # unseen: spare
        return cls(shifted[0].copy(), (moved + rounding) * SAFETY + TINY * np.abs(taps).max())


def modulus_up(z: Complexes) -> Floats:
    """Bound |z| without libm's hypot: it is at most the larger part plus half the smaller."""
    a, b = np.abs(z.real), np.abs(z.imag)
    return np.maximum(a, b) + 0.5 * np.minimum(a, b)
