"""Read a paving: where its leaves lie, and which one holds a point."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from setregions.arithmetic.arrays import Bools, Floats, Ints
from setregions.arithmetic.compiled import kernel
from setregions.arithmetic.products import writable
from setregions.engine.lattice import Lattice
from setregions.engine.leaves import (
    INNER_CUT,
    INSIDE,
    OPEN,
    OUTER_CUT,
    OUTSIDE,
    PLACE,
    Leaves,
)


@kernel
def _walk(
    depths: Ints, wanted: Bools, axes: Ints, half: Floats, centres: Floats, forks: Ints, path: Ints
) -> bool:
    """Fill the centres of the wanted leaves, and `forks` if it has room; is this a whole tree?

    Row k of `forks` holds the two children of an inner node: another row, or ~leaf.
    """
    depth = found = made = 0
    centre = centres[len(centres) - 1]  # a spare last row
    for leaf in range(len(depths)):
        if not depth <= depths[leaf] <= len(axes) or (leaf > 0 and depth == 0):
            return False
        while True:
            if depth > 0 and len(forks):
                child = made if depth < depths[leaf] else ~leaf
                forks[path[depth, 0], path[depth, 1]] = child
            if depth == depths[leaf]:
                break
            depth += 1
            path[depth, 0], path[depth, 1] = made, 0
            made += 1
            if made >= len(depths):
                return False
            centre[axes[depth - 1]] -= half[depth, axes[depth - 1]]
        if wanted[leaf]:
            for j in range(len(centre)):
                centres[found, j] = centre[j]
            found += 1
        while depth > 0 and path[depth, 1]:
            centre[axes[depth - 1]] -= half[depth, axes[depth - 1]]
            depth -= 1
        if depth > 0:
            centre[axes[depth - 1]] += 2.0 * half[depth, axes[depth - 1]]
            path[depth, 1] = 1
    return depth == 0


@kernel
def _locate(
    points: Floats,
    forks: Ints,
    axes: Ints,
    half: Floats,
    kinds: Ints,
    cell_of: Ints,
    cells: Floats,
    centre: Floats,
    verdicts: Ints,
) -> None:
    d = len(centre)
    for k in range(len(points)):
        node, depth = 0 if len(forks) else ~0, 0
        for j in range(d):
            centre[j] = 0.0
        while node >= 0:
            axis = axes[depth]
            depth += 1
            side = np.int64(points[k, axis] >= centre[axis])
            centre[axis] += (2 * side - 1) * half[depth, axis]
            node = forks[node, side]
        if kinds[~node] == OPEN:
            cell, t = cell_of[~node], 0.0
            for j in range(d):
                t += cells[cell, PLACE + d + j] * (points[k, j] - centre[j])
            verdicts[k] = (t <= cells[cell, INNER_CUT]) - (t >= cells[cell, OUTER_CUT])
        else:
            verdicts[k] = INSIDE if kinds[~node] == INSIDE else OUTSIDE


class Pieces(NamedTuple):
    """Boxes centre ± half, each kept where normal·(z − centre) ≤ cut."""

    centre: Floats
    half: Floats
    normal: Floats
    cut: Floats


class Tree:
    """All the leaves of a paving."""

    def __init__(self, lattice: Lattice, runs: list[Leaves]) -> None:
        self.lattice, self._runs = lattice, runs
        self.depths = np.concatenate([run.depths for run in runs])
        self.kinds = np.concatenate([run.kinds for run in runs])

    def boxes(self, kind: int) -> Floats:
        """The leaves of one kind, as k × d × 2 exact limits."""
        wanted = self.kinds == kind
        centres = centres_of(self.lattice, self.depths, wanted)
        half = self.lattice.half[self.depths[wanted]]
        return np.stack([centres - half, centres + half], axis=2)

    def pieces(self) -> Iterator[tuple[Pieces, Pieces]]:
        """The inner and the outer approximation, one run at a time, which saves memory."""
        d, half = self.lattice.dimension, self.lattice.half
        inside = self.kinds == INSIDE
        centres = centres_of(self.lattice, self.depths, inside)
        cuts = np.full(len(centres), np.inf)
        whole = Pieces(centres, half[self.depths[inside]], np.zeros_like(centres), cuts)
        yield whole, whole
        for run in self._runs:
            cells = run.cells
            centres, normals = cells[:, PLACE : PLACE + d].copy(), cells[:, PLACE + d :].copy()
            shape = centres, half[run.depths[run.kinds == OPEN]], normals
            yield (
                Pieces(*shape, cells[:, INNER_CUT].copy()),
                Pieces(*shape, cells[:, OUTER_CUT].copy()),
            )

    def approximations(self) -> tuple[Pieces, Pieces]:
        """The same, all at once."""
        inner, outer = (
            Pieces(*map(np.concatenate, zip(*side, strict=True)))
            for side in zip(*self.pieces(), strict=True)
        )
        return inner, outer

    def locate(self, points: Floats) -> Ints:
        """+1, −1 or 0 for points of the root box. The slack covers the rounding of t."""
        verdicts = np.empty(len(points), np.int8)
        forks, cell_of, cells = self._index
        axes, half = self.lattice.axes, self.lattice.half
        centre = np.empty(self.lattice.dimension)
        _locate(writable(points), forks, axes, half, self.kinds, cell_of, cells, centre, verdicts)
        return verdicts

    @functools.cached_property
    def _index(self) -> tuple[Ints, Ints, Floats]:
        forks = np.empty((len(self.depths) - 1, 2), np.int32)
        centres_of(self.lattice, self.depths, np.zeros(len(self.depths), bool), forks)
        cell_of = np.cumsum(self.kinds == OPEN, dtype=np.int32) - 1
        return forks, cell_of, np.concatenate([run.cells for run in self._runs])


def centres_of(lattice: Lattice, depths: Ints, wanted: Bools, forks: Ints | None = None) -> Floats:
    """The centres of the wanted leaves."""
    centres = np.zeros((np.count_nonzero(wanted) + 1, lattice.dimension))
    forks = np.empty((0, 2), np.int32) if forks is None else forks
    path = np.empty((len(lattice.half), 2), np.int64)
    if not _walk(depths, wanted, lattice.axes, lattice.half, centres, forks, path):
        raise ValueError("the depths of the boxes do not form a tree")
    return centres[:-1]
