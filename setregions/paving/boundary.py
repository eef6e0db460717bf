"""The union of cut rectangles, found by walking its boundary.

Every piece gives its edges, anticlockwise. Edges that two pieces share cancel, which needs only
comparisons of coordinates, and what is left joins up into rings. No library computes a coordinate.
"""

import numpy as np
import shapely
from numpy.typing import NDArray

from setregions.arithmetic.arrays import Bools, Floats, Ints
from setregions.arithmetic.compiled import kernel
from setregions.engine.tree import Pieces

Points = NDArray[np.complex128]  # x + iy, which sorts and compares as a pair
_CORNERS = np.array([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])


def union(pieces: Pieces, pitch: float, outward: bool) -> shapely.Geometry:
    """Join pieces that do not overlap.

    Cuts end on multiples of `pitch`, a power of two, so that no edge is short enough to be upset
    by later rounding. They first move by a pitch, `outward` or inward, to make up for that.
    """
    starts, ends = _edges(pieces, pitch, outward)
    floored = pieces.floor > -np.inf
    if floored.any():  # the part below a floor goes round the other way, which takes it out
        below = Pieces._make(x[floored] for x in pieces._replace(cut=pieces.floor))
        removed_starts, removed_ends = _edges(below, pitch, not outward)
        starts, ends = np.append(starts, removed_ends), np.append(ends, removed_starts)
    level, upright = starts.imag == ends.imag, starts.real == ends.real
    slanted = ~level & ~upright
    flat = _cancel(starts[level], ends[level])
    turned = _cancel(-1j * starts[upright], -1j * ends[upright])  # a quarter turn is exact
    starts = np.concatenate([starts[slanted], flat[0], 1j * turned[0]])
    ends = np.concatenate([ends[slanted], flat[1], 1j * turned[1]])
    return _faces(starts, ends) if len(starts) else shapely.Polygon()


def _edges(pieces: Pieces, pitch: float, outward: bool) -> tuple[Points, Points]:
    centre, half, normal, cut, _ = pieces
    cut = cut + (pitch if outward else -pitch) * np.abs(normal).sum(axis=1)
    offsets = half[:, None, :] * _CORNERS
    excess = offsets[..., 0] * normal[:, :1] + offsets[..., 1] * normal[:, 1:] - cut[:, None]
    starts = centre[:, None, :] + offsets
    ends, next_excess = np.roll(starts, -1, axis=1), np.roll(excess, -1, axis=1)
    kept, next_kept = excess <= 0.0, next_excess <= 0.0
    # Rounding is monotone, so the kept corners are neighbours: one edge leaves and one enters.
    leaves, enters = kept & ~next_kept, ~kept & next_kept
    crossings = []
    for edge in leaves, enters:
        a, b = starts[edge], ends[edge]
        share = excess[edge] / (excess[edge] - next_excess[edge])
        snapped = np.rint((a + share[:, None] * (b - a)) / pitch) * pitch
        crossings.append(snapped.clip(np.minimum(a, b), np.maximum(a, b)))
    ends[leaves], starts[enters] = crossings
    used = kept | next_kept
    starts, ends = (
        np.concatenate(x) for x in zip((starts[used], ends[used]), crossings, strict=True)
    )
    return _as_complex(starts), _as_complex(ends)


def _cancel(starts: Points, ends: Points) -> tuple[Points, Points]:
    """What remains of horizontal edges once opposite ones have cancelled."""
    events = np.concatenate([starts, ends])
    order = np.lexsort((events.real, events.imag))
    events = events[order]
    flow = np.cumsum(np.where(order < len(starts), 1, -1))[:-1]
    remains = (flow != 0) & (events[1:] != events[:-1])
    left, right, rightward = events[:-1][remains], events[1:][remains], flow[remains] > 0
    return np.where(rightward, left, right), np.where(rightward, right, left)


@kernel
def _follow(successor: Ints, at_fork: Bools, order: Ints, lines: Ints) -> None:
    """Order the edges into lines that run from fork to fork, or round a whole ring."""
    count = line = 0
    for forks_only in (True, False):
        for first in range(len(successor)):
            if successor[first] < 0 or (forks_only and not at_fork[first]):
                continue
            edge = first
            while successor[edge] >= 0 and (edge == first or not at_fork[edge]):
                order[count], lines[count] = edge, line
                count += 1
                following = successor[edge]
                successor[edge] = -1
                edge = following
            line += 1


def _faces(starts: Points, ends: Points) -> shapely.Geometry:
    """The faces that lie to the left of the edges."""
    by_start = np.argsort(starts)
    starts, ends = starts[by_start], ends[by_start]
    successor, order, lines = np.empty((3, len(starts)), np.int64)
    successor[np.argsort(ends)] = np.arange(len(starts))
    repeated = starts[1:] == starts[:-1]
    _follow(successor, np.append(repeated, False) | np.append(False, repeated), order, lines)
    after_last = np.flatnonzero(np.diff(lines, append=-1)) + 1
    points = np.insert(starts[order], after_last, ends[order[after_last - 1]])
    indices = np.insert(lines, after_last, lines[after_last - 1])
    strings = shapely.linestrings(points.real, points.imag, indices=indices)
    faces, *left_over = shapely.polygonize_full(strings)
    if not all(part.is_empty for part in left_over):
        raise ArithmeticError("the edges do not close into simple rings")
    candidates = shapely.orient_polygons(shapely.get_parts(faces))
    rings = shapely.get_exterior_ring(candidates)
    a, b = (_as_complex(shapely.get_coordinates(shapely.get_point(rings, k))) for k in (0, 1))
    edge = np.searchsorted(starts, a)
    ours = np.zeros(len(a), bool)
    for shift in range(4):  # at most four pieces meet in a point
        other = np.minimum(edge + shift, len(starts) - 1)
        ours |= (starts[other] == a) & (ends[other] == b)
    return as_area(candidates[ours])


def _as_complex(pairs: Floats) -> Points:
    return pairs.view(np.complex128)[:, 0]


def as_area(polygons: NDArray[np.object_]) -> shapely.Geometry:
    """One polygon as itself, and several as a MultiPolygon."""
    if len(polygons) > 1:
        return shapely.multipolygons(polygons)
    return polygons[0] if len(polygons) else shapely.Polygon()
