"""Enclosure builders that find the cut of each box themselves."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from setregions.engine.enclosure_table import HYPERPLANE, local_enclosures
from setregions.runtime.arrays import Bools, Floats, Ints


class Cuts(NamedTuple):
    """A slab in each box: |normal·ξ − middle| ≤ remainder + roundoff, for ξ = (z − centre)/half.

    The box is inside below its slab, and outside above it.
    """

    normal: Floats
    middle: Floats
    remainder: Floats
    gave_up: Bools
    """The boxes in which nothing was proven, and which are not worth splitting."""
    roundoff: Floats | float = 0.0
    beyond: Ints | int = 0
    """Unless 0, the verdict on both sides of the slab instead."""


class CutBuilder(ABC):
    """The `EnclosureBuilder` of one function that is positive on the members."""

    probes = True

    @abstractmethod
    def cuts(self, centres: Floats, half: Floats) -> Cuts: ...

    def likely_members(self, centres: Floats, half: Floats) -> Floats:
        """Points of these boxes that are worth a point test, where members are hard to hit."""
        return centres[:0]

    def fit(self, centres: Floats, half: Floats, boxes: Ints, functions: Ints) -> Floats:
        """Enclose middle − normal·ξ."""
        centres, half = centres[boxes], half[boxes]
        cuts, (count, d) = self.cuts(centres, half), centres.shape
        forms = np.zeros((count, 1 + d, 1 + d))
        forms[:, 0, 0], forms[:, 0, 1:] = cuts.middle, -cuts.normal
        errors = cuts.remainder, cuts.roundoff
        rows = local_enclosures(forms, centres, half, *errors, gave_up=cuts.gave_up)
        rows[:, HYPERPLANE] = cuts.beyond
        return rows
