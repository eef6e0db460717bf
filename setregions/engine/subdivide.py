"""Split open leaves, depth first, until none leaves more than a given volume undetermined."""

import math
import threading

import numpy as np

from setregions.arithmetic.arrays import Floats, Ints
from setregions.arithmetic.compiled import announced, kernel
from setregions.arithmetic.processor import proof
from setregions.arithmetic.rounding import gamma
from setregions.engine.cut import cut
from setregions.engine.judge import SLOPE, judge
from setregions.engine.lattice import Lattice
from setregions.engine.leaves import (
    INNER,
    INNER_CUT,
    INSIDE,
    OPEN,
    OUTER,
    OUTER_CUT,
    PLACE,
    WORTH,
    Leaves,
)
from setregions.engine.volumes import shares

# What one run of leaves may hold. This keeps a kernel call to some milliseconds.
_LEAVES, _CELLS, _LIVE = 1 << 15, 1 << 12, 1 << 16
# Room to finish the boxes on the stack, whose depth fits in a byte.
_RESERVE = 256


@announced
@kernel
def _subdivide(
    source: tuple[Ints, Ints, Floats, Ints, Ints],
    target: tuple[Ints, Ints, Floats, Ints, Ints],
    cursor: Ints,
    table: Floats,
    own_groups: int,
    lattice: tuple[Ints, Floats, Floats, Floats, Floats],
    space: tuple[Floats, Floats, Ints, Ints, Ints, Floats, Floats, Floats],
    tolerance: float,
) -> tuple[int, int, int, float, float, float]:
    """Copy leaves from `cursor` on into `target`, refined, until that is full."""
    depths, kinds, cells, old_counts, old_live = source
    new_depths, new_kinds, new_cells, new_counts, new_live = target
    axes, half, reach, volumes, slack = lattice
    centre, normal, second, counts, live, linear, ranked, sums = space
    d = len(centre)
    leaf, cell, entry = cursor[0], cursor[1], cursor[2]
    leaves_out = cells_out = live_out = 0
    inner_sum = outer_sum = largest = 0.0
    room = True

    while leaf < len(depths) and room:
        depth = top = int(np.int64(depths[leaf]))
        kind = int(np.int64(kinds[leaf]))
        leaf += 1
        inner_cut = outer_cut = inner = outer = worth = 0.0
        if kind == OPEN:
            inner_cut, outer_cut = cells[cell, INNER_CUT], cells[cell, OUTER_CUT]
            inner, outer, worth = cells[cell, INNER], cells[cell, OUTER], cells[cell, WORTH]
            for j in range(d):
                centre[j], normal[j] = cells[cell, PLACE + j], cells[cell, PLACE + d + j]
            level = depth if worth > tolerance else depth + 1  # to be judged, or handed on as it is
            for j in range(counts.shape[1]):
                counts[level, j] = old_counts[cell, j]
            for j in range(old_counts[cell, 0]):
                live[level, j] = old_live[entry + j]
            entry += old_counts[cell, 0]
            cell += 1
        judging = worth > tolerance

        while True:
            if judging:
                kind = judge(table, centre, reach, depth, counts, live, own_groups, linear, d)
            if judging and kind == OPEN:
                volume, splittable = volumes[depth], depth < len(axes)
                hopeless = counts[depth + 1, 0] > 8 and volume > 64.0 * tolerance
                if not (hopeless and splittable and room):
                    inner_cut, outer_cut, improvable = cut(
                        table, reach, slack, depth, counts, live, linear, normal, ranked, d
                    )
                    low, high = shares(normal, half, depth, inner_cut, outer_cut, sums, d)
                    inner, outer = low * volume, high * volume  # exact: a power of two
                    worth = outer - inner if improvable and splittable else 0.0
                else:
                    worth = volume
                if worth > tolerance and room:
                    depth += 1
                    centre[axes[depth - 1]] -= half[depth, axes[depth - 1]]
                    second[depth] = 0
                    continue

            new_depths[leaves_out], new_kinds[leaves_out] = depth, kind
            leaves_out += 1
            if kind == INSIDE:
                inner_sum += volumes[depth]
                outer_sum += volumes[depth]
            elif kind == OPEN:
                new_cells[cells_out, INNER_CUT] = inner_cut
                new_cells[cells_out, OUTER_CUT] = outer_cut
                new_cells[cells_out, INNER], new_cells[cells_out, OUTER] = inner, outer
                new_cells[cells_out, WORTH] = worth
                for j in range(d):
                    new_cells[cells_out, PLACE + j] = centre[j]
                    new_cells[cells_out, PLACE + d + j] = normal[j]
                for j in range(counts.shape[1]):
                    new_counts[cells_out, j] = counts[depth + 1, j]
                for j in range(counts[depth + 1, 0]):
                    new_live[live_out + j] = live[depth + 1, j]
                live_out += counts[depth + 1, 0]
                cells_out += 1
                inner_sum += inner
                outer_sum += outer
                largest = max(largest, worth)
            room = leaves_out < _LEAVES and cells_out < _CELLS and live_out < _LIVE

            while depth > top and second[depth]:
                centre[axes[depth - 1]] -= half[depth, axes[depth - 1]]
                depth -= 1
            if depth == top:
                break
            centre[axes[depth - 1]] += 2.0 * half[depth, axes[depth - 1]]
            second[depth] = 1

    cursor[0], cursor[1], cursor[2] = leaf, cell, entry
    return leaves_out, cells_out, live_out, inner_sum, outer_sum, largest


class _Buffers(threading.local):
    """Each thread's work space, kept between calls because fresh memory is slow to touch."""

    shape: tuple[int, int, int] | None = None

    def fit(self, d: int, groups: int, comparisons: int) -> None:
        if self.shape == (d, groups, comparisons):
            return
        self.shape = None  # until all is in place, as Ctrl-C may strike here
        self.target = (
            np.empty(_LEAVES + _RESERVE, np.uint8),
            np.empty(_LEAVES + _RESERVE, np.int8),
            np.empty((_CELLS + _RESERVE, PLACE + 2 * d)),
            np.empty((_CELLS + _RESERVE, 1 + groups), np.int32),
            np.empty(_LIVE + _RESERVE * comparisons, np.int32),
        )
        self.space = (
            np.zeros(d),
            np.zeros(d),
            np.empty(_RESERVE, np.int8),
            np.empty((_RESERVE, 1 + groups), np.int32),
            np.empty((_RESERVE, comparisons), np.int32),
            np.empty((comparisons, SLOPE + d)),
            np.empty((2, comparisons + 1)),
            np.empty((2**d, 2)),
        )
        self.shape = d, groups, comparisons


_buffers = _Buffers()


@proof
def subdivide(
    leaves: Leaves, table: Floats, own_groups: int, lattice: Lattice, tolerance: float
) -> list[Leaves]:
    """Refine a run of leaves toward `tolerance`. Cells that found no room stay above it."""
    _buffers.fit(lattice.dimension, leaves.counts.shape[1] - 1, len(table))
    target = _buffers.target
    reach = lattice.half + lattice.slack
    geometry = lattice.axes, lattice.half, reach, lattice.volumes, lattice.slack
    cursor = np.zeros(3, np.int64)
    runs = []
    while cursor[0] < len(leaves.depths):
        size, cells, live, inner, outer, worth = _subdivide(
            leaves[:5], target, cursor, table, own_groups, geometry, _buffers.space, tolerance
        )
        error = gamma(size + 2)  # sums of non-negative volumes
        runs.append(
            Leaves(
                target[0][:size].copy(),
                target[1][:size].copy(),
                target[2][:cells].copy(),
                target[3][:cells].copy(),
                target[4][:live].copy(),
                inner * (1.0 - error),
                outer * (1.0 + error),
                worth,
            )
        )
    return runs


def total_volume(runs: list[Leaves]) -> tuple[float, float]:
    """Bound the volume of the members, in the lattice's units."""
    # The sums are correctly rounded, which the margin on each run leaves room for.
    return math.fsum(run.inner for run in runs), math.fsum(run.outer for run in runs)
