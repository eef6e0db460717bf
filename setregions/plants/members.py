"""The members of a plant set: how they are searched, and what that search covers."""

import functools
from typing import Any

import numpy as np

from setregions.arithmetic.arrays import Floats
from setregions.engine.lattice import MAX_DIMENSION
from setregions.methods import bounding as limits
from setregions.methods.region import Region
from setregions.models.linear import LinearModel
from setregions.paving import summary
from setregions.paving.bounds import Bounds
from setregions.paving.domain import as_box
from setregions.paving.result import Paving
from setregions.plants.peaks import Solver
from setregions.plants.slices import Slices

_START_GAPS = {1: 0.01, 2: 0.02, 3: 0.2, 4: 0.6, 5: 0.9}
NEXT_STEP = (
    "state what you know as a box with finite limits, PlantSet(region, box=...), or use a method "
    "whose region is proven bounded"
)


class Members:
    """A region's members, within the user's box.

    Attributes
    ----------
    paving : where searches start; None for a long FIR model, which needs no paving.
    guaranteed : whether the search covers every member, or every member in the box.
    """

    def __init__(self, source: Any, box: Any) -> None:
        region = source.region if isinstance(source, Paving) else source
        if not isinstance(region, Region):
            raise ValueError(f"PlantSet needs a region or a paving; got {source!r:.60}")
        self.region, self._source = region, source
        self.box = None if box is None else as_box(box, region.names)
        if isinstance(source, Paving) and box is None:
            self.box = source.box

    @functools.cached_property
    def paving(self) -> Paving | None:
        region, d = self.region, len(self.region.names)
        given = self._source
        if isinstance(given, Paving) and np.all(given.box == self.box):
            return (
                given
                if given.gap <= _START_GAPS[d]
                else given.refine(_START_GAPS[d]).uninterrupted()
            )
        sliceable = (
            region.convex is not None
            and region.convex.is_concave
            and isinstance(region.model, LinearModel)
            and not region.model.na
        )
        if sliceable and (d > MAX_DIMENSION or (d > 3 and self.box is None)):
            return None
        return region.pave(_START_GAPS.get(d, 1.0), box=self.box).uninterrupted()

    @functools.cached_property
    def solver(self) -> Solver:
        convex: Any = self.region.convex
        return self.paving or Slices(convex, self.box)

    @property
    def complete(self) -> bool:
        return self.box is None if self.paving is None else self.paving.complete

    @property
    def guaranteed(self) -> bool:
        return self.paving is None or not self.paving.windowed

    @property
    def scope(self) -> str:
        """Of which models a result holds."""
        if not self.guaranteed:
            return "the members in the searched window only (not guaranteed)"
        return "every member" if self.complete else "every member in the stated box"

    def require_some(self) -> None:
        if self.paving is None and np.isnan(self.region.bounds(tol=0.1, box=self.box).outer).any():
            raise ValueError("the plant set has no member")
        if self.paving is not None and self.paving.volume[1] == 0.0:
            raise ValueError(
                f"the plant set has no member. {' '.join(summary.findings(self.paving))}"
            )

    def checked(self, points: Floats) -> Floats:
        """Witnesses as exact members, or NaN. Those of a paving are members already."""
        if self.paving is not None:
            return points
        return limits.verified(self.region, self.region.frame.to_frame(points), 0.0, self.box)

    def as_bounds(
        self, names: list[str], outer: Floats, inner: Floats, witnesses: Floats
    ) -> Bounds:
        extent = self.region.known_extent()[0] if self.paving is None else self.paving.extent
        notes = [f"These limits hold for {self.scope}."]
        notes += [f"For a guarantee, {NEXT_STEP}."] * (not self.guaranteed)
        box, title = self.box if self.guaranteed else None, summary.heading(self.region)
        return Bounds(outer, inner, witnesses, names, self.complete, extent, box, title, notes)
