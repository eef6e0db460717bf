"""Fresh rows for the boxes whose remainders have come to dominate."""

import numpy as np

from setregions.arithmetic.arrays import Floats
from setregions.engine.comparisons import FITTED, GROUP, NUMBER, Comparisons, negated
from setregions.engine.lattice import Lattice
from setregions.engine.leaves import OPEN, STALE, WORTH, Leaves


def refit(leaves: Leaves, comparisons: Comparisons, lattice: Lattice, tolerance: float) -> Leaves:
    """Replace the rows of the stale cells that are about to be split."""
    d, table = lattice.dimension, leaves.table(comparisons)
    due = (leaves.cells[:, STALE] != 0.0) & (leaves.cells[:, WORTH] > tolerance)
    depths = leaves.depths[leaves.kinds == OPEN]
    cell_of = np.repeat(np.arange(len(due)), leaves.counts[:, 0])
    entries = np.flatnonzero(due[cell_of] & (table[leaves.live, FITTED] < depths[cell_of]))
    if not len(entries):
        return leaves
    cells = cell_of[entries]
    fresh = table[leaves.live[entries]]
    numbers = fresh[:, NUMBER].astype(np.int64)
    # Slightly wider, so that it holds the widened boxes of all descendants despite rounding.
    centres, halves, _ = leaves.geometry()
    reach = (halves + lattice.slack) * (1.0 + 2.0**-50)
    for first, stop, fitter, opposite in comparisons.sources:
        own = (first <= numbers) & (numbers < stop)
        if own.any():
            rows = fitter.fit(centres, reach, cells[own], numbers[own] - first)
            fresh[own] = negated(rows, d) if opposite else rows
    fresh[:, GROUP], fresh[:, NUMBER] = table[numbers, GROUP], numbers
    fresh[:, FITTED] = depths[cells]
    live = leaves.live.copy()
    live[entries] = len(table) + np.arange(len(entries))
    return leaves._replace(
        live=live, fitted=np.concatenate([table[len(comparisons.table) :], fresh])
    )


def keep_fits(leaves: Leaves, table: Floats, shared: int) -> Leaves:
    """Give a run the rows of `table` that it uses, beyond the first `shared`."""
    own = leaves.live >= shared
    used, places = np.unique(leaves.live[own], return_inverse=True)
    leaves.live[own] = shared + places
    return leaves._replace(fitted=table[used])
