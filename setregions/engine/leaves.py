"""How a paving is held: the leaves of its tree of boxes, from left to right.

The depths of the leaves alone fix the tree, so a settled leaf takes two bytes.
"""

from typing import NamedTuple

import numpy as np

from setregions.arithmetic.arrays import Floats, Ints
from setregions.engine.comparisons import Comparisons
from setregions.engine.lattice import Lattice

# Kinds of leaf. BEYOND fails only the groups that mark the search box, so it may hold members.
OUTSIDE, OPEN, INSIDE, BEYOND = -1, 0, 1, 2

# The columns of an open leaf's cell; its centre and then its normal follow from PLACE on.
# With t = normal·(z − centre), the leaf is inside where t ≤ INNER_CUT and outside where
# t ≥ OUTER_CUT. INNER and OUTER bound its volume of members; splitting can gain up to WORTH.
INNER_CUT, OUTER_CUT, INNER, OUTER, WORTH, PLACE = range(6)


class Leaves(NamedTuple):
    """A run of neighbouring leaves: the unit of work for a thread or another machine."""

    depths: Ints
    kinds: Ints
    cells: Floats
    """One row for each open leaf."""
    counts: Ints
    """For each open leaf, its number of live comparisons and what each group still needs."""
    live: Ints
    """The live comparisons of all open leaves, one after the other."""
    inner: float
    outer: float
    """Bounds on the volume of the members in these leaves."""
    worth: float
    """The largest worth of a cell."""

    @classmethod
    def root(cls, lattice: Lattice, comparisons: Comparisons) -> "Leaves":
        """The root box, of which nothing is known yet."""
        volume = float(lattice.volumes[0])
        cell = np.zeros((1, PLACE + 2 * lattice.dimension))
        cell[0, :PLACE] = -np.inf, np.inf, 0.0, volume, np.inf
        counts = np.array([[len(comparisons.live), *comparisons.need]], np.int32)
        depths, kinds = np.zeros(1, np.uint8), np.full(1, OPEN, np.int8)
        return cls(depths, kinds, cell, counts, comparisons.live, 0.0, volume, np.inf)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self[:5])
