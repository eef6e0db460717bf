"""Doubles that lie exactly on planes ε_t = 0. They are proposals, for the point test to check.

Such a point solves linear equations in whole numbers of each parameter's last place, and lattice
reduction finds a close one. For data with full mantissas, under half of d planes can be met.
"""

from collections.abc import Iterator

import numpy as np

from setregions.arithmetic import exact
from setregions.arithmetic.frame import Frame
from setregions.runtime.arrays import Floats
from setregions.runtime.work import count_work

_UNIT = 1 << 80  # of the frame, in the lattice; a residual counts its square
_REDUCTION_SECONDS = 5e-4


def on_nearest_planes(data: Floats, frame: Frame, point: Floats) -> Iterator[Floats]:
    """Points close to this one: on the nearest plane, on the nearest two, and so on."""
    slopes = np.linalg.norm(data[:, 1:] @ frame.matrix, axis=1)
    distances = np.abs(data[:, 0] + data[:, 1:] @ point) / slopes
    nearest = np.unique(distances, return_index=True)[1][: len(point)]
    for count in range(1, len(nearest) + 1):
        if (moved := _on_planes(data[nearest[:count]], frame, point)) is None:
            return
        yield moved


def _on_planes(rows: Floats, frame: Frame, point: Floats) -> Floats | None:
    """Within a unit of the frame. Each row takes (1, θ) to a residual."""
    count_work(_REDUCTION_SECONDS)
    d, places = len(point), np.spacing(np.abs(point) + 2.0**-10 * np.abs(frame.matrix).max(axis=1))
    start = np.rint(point / places).astype(np.int64).astype(object)
    terms = exact.scaled_integers(rows * np.append(1.0, places))
    # A row for a step in each parameter, and one for the start: the move, then the residuals.
    lattice = np.zeros((d + 1, d + 1 + len(rows)), object)
    steps = frame._replace(origin=np.zeros(d)).to_frame(np.diag(places)) * float(_UNIT)
    lattice[:d, :d], lattice[d, d] = np.frompyfunc(int, 1, 1)(steps), _UNIT
    lattice[:, d + 1 :] = np.vstack([terms[:, 1:].T, terms @ np.append(1, start)]) * _UNIT**2
    reduced, combinations = exact.matrix(lattice).lll(transform=True)
    for vector, (*moves, sign) in zip(reduced.tolist(), combinations.tolist(), strict=True):
        if sign and max(map(abs, vector)) == _UNIT:
            return (start + [int(sign * x) for x in moves]).astype(np.float64) * places
    return None
