"""New enclosures for the boxes whose remainders have come to dominate."""

import functools
from collections.abc import Callable

import numpy as np

from setregions.engine.chunks import OPEN, PLACE, PRIORITY, STALE, Chunk, Nodes
from setregions.engine.enclosure_table import (
    AXIS_WEIGHTS,
    BEND_HIGH,
    BEND_LOW,
    CENTRE,
    FITTED,
    GRADIENT,
    GROUP,
    HESSIAN,
    NUMBER,
    REMAINDER,
    VALUE,
    VECTORS,
    negated,
)
from setregions.engine.inequalities import EnclosureBuilder, Inequalities
from setregions.engine.lattice import Lattice
from setregions.runtime.arrays import Bools, Floats, Ints
from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.memory import reusing_memory
from setregions.runtime.work import count_work

# The rows of the list of what is due: a place in `undecided`, its box, inequality and depth.
_ENTRY, _BOX, _NUMBER, _DEPTH = range(4)
BATCH_SECONDS = 0.03
# From this dimension on, boxes are so many that it pays to choose which enclosures to build.
SPARING_DIMENSION = 4
_TIGHT = 0.05  # a remainder of this share of the slope's term is not worth lowering
_CROWD, _STRIDE = 16, 37  # a box that wants so many tries one first, another at each depth
_USEFUL = 0.15  # the largest remainder, as a share of the function's change over a unit box


def refit(
    chunk: Chunk, inequalities: Inequalities, lattice: Lattice, tolerance: float
) -> tuple[Chunk, Floats]:
    """Replace the enclosures of stale boxes that are about to be split; return the table too."""
    d, table = lattice.dimension, chunk.table(inequalities)
    due = np.empty((4, len(chunk.undecided)), np.int64)
    places = np.empty((2, len(chunk.boundary), d))
    count, used = _list_due(chunk.nodes, table, tolerance, lattice.slack, due, places)
    if not count:
        return chunk, table
    due, (centres, padded) = due[:, :count], places[:, :used]
    extended = table.take(np.append(np.arange(len(table)), chunk.undecided[due[_ENTRY]]), axis=0)
    fresh, numbers = extended[len(table) :], due[_NUMBER]
    build = functools.partial(_build, inequalities, centres, padded, due, fresh)
    wanted = np.ones(count, bool)
    if d >= SPARING_DIMENSION:
        leaves = np.searchsorted(chunk.counts[:, 0].cumsum(), due[_ENTRY], side="right")
        needs = chunk.counts[leaves, 1 + fresh[:, GROUP].astype(int)]
        wanted = _contenders(fresh, due[_BOX], centres, padded, needs)
        fresh[:, FITTED] = due[_DEPTH]
        if any(source.builder.probes for source in inequalities.sources):
            wanted = _probe(build, padded, due, fresh, wanted)
    build(wanted)
    fresh[:, GROUP], fresh[:, NUMBER] = table[numbers, GROUP], numbers
    undecided = chunk.undecided.copy()
    undecided[due[_ENTRY]] = np.arange(len(table), len(extended))
    return chunk._replace(undecided=undecided), extended


def _build(
    inequalities: Inequalities,
    centres: Floats,
    padded: Floats,
    due: Ints,
    fresh: Floats,
    wanted: Bools,
) -> None:
    """Overwrite the wanted rows of `fresh`."""
    numbers, d = due[_NUMBER], centres.shape[1]
    for first, stop, builder, opposite in inequalities.sources:
        own = wanted & (first <= numbers) & (numbers < stop)
        if own.any():
            chosen = slice(None) if own.all() else own
            boxes = due[_BOX, chosen]
            with reusing_memory():
                rows = builder.fit(centres, padded, boxes, numbers[chosen] - first)
            count_work(fit_seconds(builder, boxes))
            fresh[chosen] = negated(rows, d) if opposite else rows
            fresh[chosen, FITTED] = due[_DEPTH, chosen]


def fit_seconds(builder: EnclosureBuilder, boxes: Ints) -> float:
    """The nominal work of one enclosure for each of these boxes, which are sorted."""
    used = bool(len(boxes)) + int(np.count_nonzero(boxes[1:] != boxes[:-1]))
    return BATCH_SECONDS * max(len(boxes) / builder.batch, used / builder.box_batch)


def _contenders(rows: Floats, boxes: Ints, centres: Floats, padded: Floats, needs: Ints) -> Bools:
    """The enclosures that may be among the largest `needs` of their group, and are loose.

    Only those place the boundary. Smaller boxes will settle the others as they are.
    """
    vectors = rows[:, VECTORS:].reshape(len(rows), -1, centres.shape[1])
    offsets, half, remainders = (
        centres[boxes] - vectors[:, CENTRE],
        padded[boxes],
        rows[:, REMAINDER],
    )
    turns = np.einsum("kij,kj->ki", vectors[:, HESSIAN:], offsets)
    values = rows[:, VALUE] + ((vectors[:, GRADIENT] + turns) * offsets).sum(axis=1)
    swings = (np.abs(vectors[:, GRADIENT] + 2.0 * turns) * half).sum(axis=1)
    groups = boxes * (1.0 + rows[:, GROUP].max()) + rows[:, GROUP]  # which is sorted
    firsts, stops = (np.searchsorted(groups, groups, side) for side in ("left", "right"))
    levels = values[np.lexsort((-values, groups))][np.minimum(firsts + needs, stops) - 1]
    is_tight = (remainders < _TIGHT * swings) & (stops - firsts > 1)
    return ~(is_tight | (values + remainders + _TIGHT * swings < levels))


def _probe(
    build: Callable[[Bools], None], padded: Floats, due: Ints, fresh: Floats, wanted: Bools
) -> Bools:
    """Build one enclosure in each box that wants many; return those still worth building.

    Where that one says little, the box keeps its old enclosures, and its halves try again.
    """
    boxes, d = due[_BOX], padded.shape[1]
    sizes = np.bincount(boxes[wanted], minlength=len(padded))
    crowded = sizes >= _CROWD
    depths = due[_DEPTH, np.searchsorted(boxes, np.flatnonzero(crowded))]
    turns = (np.cumsum(sizes) - sizes)[crowded] + _STRIDE * depths % sizes[crowded]
    probes, built = np.flatnonzero(wanted)[turns], np.zeros(len(boxes), bool)
    built[probes] = True
    build(built)
    rows, poor = fresh[probes], np.zeros(len(sizes), bool)
    vectors = rows[:, VECTORS:].reshape(len(rows), HESSIAN + d, d)
    slopes, size = np.abs(vectors[:, GRADIENT]), np.abs(rows[:, VALUE])
    swings = (slopes * padded[crowded]).sum(axis=1)
    bends = vectors[:, BEND_HIGH] - vectors[:, BEND_LOW]
    half = np.minimum(padded[crowded], 1.0)  # so that it still serves at the scale of the set
    useful = _USEFUL * ((slopes + bends * half) * half).sum(axis=1) + np.maximum(size - swings, 0.0)
    poor[crowded] = ~(rows[:, REMAINDER] <= useful)
    kept, weights = poor[boxes], slice(VECTORS + AXIS_WEIGHTS * d, VECTORS + (AXIS_WEIGHTS + 1) * d)
    fresh[kept, weights] = rows[(np.cumsum(crowded) - 1)[boxes[kept]], weights] ** 2
    fresh[kept, FITTED] -= 1
    return wanted & ~(kept | built)


@kernel
def _list_due(
    nodes: Nodes, table: Floats, tolerance: float, slack: Floats, due: Ints, places: Floats
) -> tuple[int, int]:
    """List the enclosures to replace, and the places of their boxes; return how many of each."""
    depths, kinds, boundary, counts, undecided = nodes
    count = box = leaf = first = 0
    for node in range(len(kinds)):
        if kinds[node] != OPEN:
            continue
        before, stale = count, boundary[leaf, STALE] != 0.0 and boundary[leaf, PRIORITY] > tolerance
        for entry in range(first, first + counts[leaf, 0] * stale):
            if table[undecided[entry], FITTED] < depths[node]:
                due[_ENTRY, count], due[_BOX, count] = entry, box
                due[_NUMBER, count] = table[undecided[entry], NUMBER]
                due[_DEPTH, count] = depths[node]
                count += 1
        for j in range(len(slack)):
            # Slightly wider, to hold the padded boxes of all descendants despite rounding.
            padded = (boundary[leaf, PLACE + len(slack) + j] + slack[j]) * (1.0 + 2.0**-50)
            places[0, box, j], places[1, box, j] = boundary[leaf, PLACE + j], padded
        box += count > before
        first += counts[leaf, 0]
        leaf += 1
    return count, box


def stale_load(chunk: Chunk, tolerance: float) -> tuple[int, int]:
    """At most how many enclosures `refit` replaces, and in how many boxes."""
    stale = (chunk.boundary[:, STALE] != 0.0) & (chunk.boundary[:, PRIORITY] > tolerance)
    return int(chunk.counts[:, 0] @ stale), int(np.count_nonzero(stale))


def keep_fits(chunk: Chunk, table: Floats, shared: int) -> Chunk:
    """Give a chunk the rows of `table` that it uses, beyond the first `shared`."""
    used = np.empty(len(chunk.undecided), np.int64)
    count = _renumber(chunk.undecided, shared, np.zeros(len(table), np.int64), used)
    return chunk._replace(fitted=table.take(used[:count], axis=0))


@kernel
def _renumber(undecided: Ints, shared: int, places: Ints, used: Ints) -> int:
    count = 0
    for entry in range(len(undecided)):
        row = undecided[entry]
        if row >= shared:
            if not places[row]:
                used[count] = row
                count += 1
                places[row] = count
            undecided[entry] = shared + places[row] - 1
    return count
