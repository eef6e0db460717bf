"""A quick proof that a small problem's region is bounded, with all of far space in one batch.

Where some |z_j| ≥ RADIUS, (1, z) is a positive multiple of (s·_SCALE, w), with 0 < s ≤ 1 and w on
the surface of the cube [−1, 1]ᵈ. Such a multiple changes no rank.
"""

import functools
import itertools

import numpy as np

from setregions.arithmetic.rounding import SAFETY
from setregions.engine.cut_builder import CutBuilder
from setregions.runtime.arrays import Floats

_SCALE = 65 / 512
RADIUS = 7.9  # above 1/_SCALE; under 8, so that the root box need not be twice as wide
_ROUNDS, _MOST_BOXES = 3, 256


def far_chart(d: int) -> Floats:
    """Take (1, s, w) to homogeneous coordinates."""
    chart = np.eye(d + 1, d + 2, 1)
    chart[0, 1] = _SCALE
    return chart


def has_no_far_member(builder: CutBuilder, d: int) -> bool:
    """False if a few halvings do not prove it. The builder takes boxes of (s, w)."""
    centres, half = _first_boxes(d)
    for _ in range(_ROUNDS):
        cuts = builder.cuts(centres, half)
        swing = np.abs(cuts.normal).sum(axis=1) + np.abs(cuts.remainder) + cuts.roundoff
        swing *= SAFETY  # covers the rounding of that sum
        left = ~(swing < -cuts.middle) | (cuts.beyond > 0) | cuts.gave_up
        if not 0 < np.count_nonzero(left) << d <= _MOST_BOXES:
            return not left.any()
        centres, half = _halved(centres[left], half[left])
    return False


@functools.cache
def _first_boxes(d: int) -> tuple[Floats, Floats]:
    """The faces of the cube, each halved twice along every axis."""
    faces = np.concatenate([-np.eye(d), np.eye(d)])
    centres, half = (np.insert(x, 0, 0.5, axis=1) for x in (faces, 1.0 - np.abs(faces)))
    return _halved(*_halved(centres, half))


def _halved(centres: Floats, half: Floats) -> tuple[Floats, Floats]:
    """Along each axis that has a width; exactly."""
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=centres.shape[1])))
    kept = ((half[:, None] > 0.0) | (corners > 0.0)).all(axis=2)
    return (centres[:, None] + corners * half[:, None])[kept], 0.5 * half[np.nonzero(kept)[0]]
