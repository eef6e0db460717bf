"""Guaranteed limits of some quantities, with the members that come closest to them."""

from dataclasses import dataclass, field

import numpy as np

from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.processor import proof
from setregions.paving.display import Displayed, Summary
from setregions.paving.pavable import Extent
from setregions.paving.summary import describe_bounds


@dataclass(frozen=True, repr=False)
class Bounds(Displayed):
    """Limits over a region: outer[k] ⊇ the range of quantity k ⊇ inner[k].

    Where `complete` is False, they describe only the region's part in `box`, or in a window.

    Attributes
    ----------
    outer : k × 2, guaranteed. NaN if there is no member.
    inner : k × 2, reached by the witnesses. NaN where no member was found.
    witnesses : k × 2 × d members.
    names : the quantities.
    complete, extent, box : as on a paving.
    title, notes : the words of the summary.
    """

    outer: Floats
    inner: Floats
    witnesses: Floats
    names: list[str]
    complete: bool
    extent: Extent
    box: Floats | None
    title: str
    notes: list[str] = field(default_factory=list)

    @property
    def gap(self) -> float:
        """The largest share of a finite outer width that the inner limits do not reach."""
        with np.errstate(all="ignore"):
            outer, inner = (np.diff(x, axis=-1) for x in (self.outer, self.inner))
            shares = np.nan_to_num(1.0 - inner / outer, nan=1.0)
        return float(shares[np.isfinite(outer) & (outer > 0.0)].max(initial=0.0).clip(max=1.0))

    @proof
    def summary(self) -> Summary:
        return describe_bounds(self)


def as_limits(ends: Floats) -> Floats:
    """Turn maxima of −f and then f into rows (least f, largest f); NaN where there is none."""
    low, high = np.split(ends, 2)
    limits = np.stack([-low, high], axis=1) + 0.0
    limits[np.isneginf(low) | np.isneginf(high)] = np.nan
    return limits


def as_witnesses(points: Floats) -> Floats:
    """The same for the points at which they are reached."""
    return np.stack(np.split(points, 2), axis=1)
