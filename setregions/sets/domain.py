"""Where to search: the frame, the root box, and whether any member can lie beyond them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.rounding import SAFETY, powers_of_two_above
from setregions.engine.budget import Budget, Status
from setregions.engine.chunks import Chunk
from setregions.engine.enclosure_table import linear_enclosures, quadratic_enclosures
from setregions.engine.inequalities import Inequalities
from setregions.engine.lattice import Lattice
from setregions.engine.search import Search
from setregions.engine.tree import Tree
from setregions.runtime.arguments import as_numbers
from setregions.runtime.arrays import Floats, Ints
from setregions.sets.extent import NEAR, find_extent, settle
from setregions.sets.pavable import Extent, Pavable

# Radii between this and its inverse keep the volumes of all boxes within the range of doubles.
_WIDEST = 2.0**100


class Domain(NamedTuple):
    """The searched part of space."""

    frame: Frame
    lattice: Lattice
    box: Floats | None
    """The user's box, whose limits may be infinite."""
    faces: bool
    """Whether inequalities mark that box. If not, the root is the box, to within the slack."""
    extent: Extent
    complete: bool
    round_axes: int = 0
    """In so many leading axes, the window is only the ball within the root. This is never saved."""

    def shares(self, z: Floats) -> Floats:
        """How far out each point lies: 1 on the edge of the root, or of that ball."""
        z = np.abs(z) / self.lattice.radius
        return np.maximum(z.max(axis=1), np.linalg.norm(z[:, : self.round_axes], axis=1))

    def search(self, region: Pavable, chunks: list[Chunk] | None = None) -> Search:
        """Start a search, or continue one."""
        inequalities = region.inequalities(self.frame)
        own_groups = len(inequalities.need)
        if self.box is not None and self.faces:
            rows = _face_enclosures(self.frame, self.lattice, self.box, 1.0)
            inequalities = inequalities.intersect(Inequalities.at_least(len(rows), rows))
        if self.round_axes:  # the radii are powers of two, so this form is exact
            weights = -(self.lattice.radius**-2) * (
                np.arange(len(self.frame.origin)) < self.round_axes
            )
            ball = quadratic_enclosures(np.diag([1.0, *weights])[None], 0.0)
            inequalities = inequalities.intersect(Inequalities.at_least(1, ball))
        return Search(inequalities, self.lattice, own_groups, chunks)

    def classify(self, tree: Tree, theta: Floats) -> Ints:
        """+1, −1 or 0 for each θ, by a paving of this domain."""
        verdicts = tree.locate(z := self.frame.to_frame(theta), 0 if self.windowed else -1)
        if self.round_axes:
            verdicts[self.shares(z) * SAFETY > 1.0] = 0
        if self.box is not None:
            for values, (low, high) in zip(theta.T, self.box, strict=True):
                verdicts[(values < low) | (values > high)] = -self.complete
        return verdicts

    def overhang(self) -> float:
        """The share of the inner volume that may lie past the user's box.

        Shrinking the inner set by the slack brings it within the box, and leaves it in the region.
        """
        if self.box is None or self.faces:
            return 0.0
        return min(float((self.lattice.slack / self.lattice.radius).sum()), 1.0)

    @property
    def windowed(self) -> bool:
        """Whether the root may miss members of the user's box, or of space if there is none."""
        return _needs_window(self.extent, self.box)

    def limits(self) -> Floats:
        """The user's box, or the hull of the window within it."""
        hull = _hull(self.frame, self.lattice.radius, self.round_axes)
        if self.box is None:
            return hull
        hull = hull.clip(self.box[:, :1], self.box[:, 1:])
        return hull if self.windowed else np.where(np.isfinite(self.box), self.box, hull)


class Outcome(NamedTuple):
    """Where a search stopped."""

    domain: Domain
    chunks: list[Chunk]
    status: Status


def _needs_window(extent: Extent, box: Floats | None) -> bool:
    return extent != "bounded" and (box is None or not np.isfinite(box).all())


def as_box(box: Any, names: list[str]) -> Floats:
    """Check d × 2 limits, whose rows may be pyinterval intervals."""
    if hasattr(box, "extrema"):
        box = [box]
    if isinstance(box, list | tuple):
        box = [_hull_of_interval(row) if hasattr(row, "extrema") else row for row in box]
    limits = as_numbers(box, "box")
    if limits.shape == (2,):
        limits = limits[None]
    if limits.shape != (len(names), 2):
        raise ValueError(
            f"box must be {len(names)} × 2, a lower and an upper limit for each of "
            f"{', '.join(names)}; its shape is {limits.shape}"
        )
    for name, (low, high) in zip(names, limits.tolist(), strict=True):
        if not low < high:
            raise ValueError(f"the box needs low < high, but {name} runs from {low} to {high}")
    return limits


def _hull_of_interval(interval: Any) -> list[float]:
    if len(interval) != 1:
        raise ValueError(f"a box limit must be one connected interval, not {interval}")
    return list(interval[0])


def find_domain(region: Pavable, box: Floats | None, on_axes: bool, budget: Budget) -> Domain:
    """Choose a domain that holds all members (of `box`, if given) wherever that can be proven."""
    extent, radius = find_extent(region, budget)
    complete = extent == "bounded" and (box is None or _is_within(region, radius, box, budget))
    window = 4.0 * NEAR if extent == "unbounded" else first_window(region)
    return domain_for(region, box, on_axes, extent, radius, window)._replace(complete=complete)


def first_window(region: Pavable) -> float:
    """About twice the radius of the asymptotic ellipsoid at 95%, in units of the frame."""
    return 3.3 + 1.9 * len(region.names) ** 0.5


def domain_for(
    region: Pavable,
    box: Floats | None,
    on_axes: bool,
    extent: Extent,
    radius: float,
    window: Floats | float = NEAR,
    leading: Sequence[int] = (),
) -> Domain:
    """The domain for members with |z_j| ≤ radius, or else a window; not claimed to be complete.

    `window` says how far that reaches below and above the origin, along each axis. If the radius
    is infinite, some `leading` parameters can be given the first axes.
    """
    frame = region.frame.led_by(leading if radius == np.inf else ())
    half = np.full(len(region.names), radius)
    if _needs_window(extent, box):
        nearest = region.centre if box is None else region.centre.clip(*box.T)
        z, (low, high) = frame.to_frame(nearest), np.broadcast_to(window, (2, len(nearest)))
        low, high = np.minimum(-low, z - 0.5 * low), np.maximum(high, z + 0.5 * high)
        # Move and stretch the frame, so that a root whose radius is a power of two is the window.
        origin = frame.to_parameters(0.5 * (low + high))
        frame = frame._replace(origin=origin, matrix=frame.matrix * (0.5 * (high - low) / NEAR))
        half[:] = 0.99 * NEAR
    if on_axes:
        limits = _hull(frame, half) if box is None else _trimmed(box, frame, half, radius)
        frame, lattice = _along_axes(frame, limits)
    else:
        if box is not None:
            half = np.fmin(half, frame.radius(np.abs(box.T - frame.origin).max(axis=0)))
        lattice = covering(frame, half)
    return Domain(frame, lattice, box, not on_axes, extent, False)


def _lattice(frame: Frame, radius: Floats) -> Lattice:
    # Room for a vertex's own rounding, and for moving it onto a box that the root overhangs.
    lattice = Lattice(radius, 4.0 * frame.rounding(radius))
    in_range = radius.max() < _WIDEST and np.isfinite(_hull(frame, radius)).all()
    if not (in_range and (lattice.slack < 0.25 * radius).all()):
        raise ValueError(
            "double precision cannot resolve this domain: the box is too narrow or too wide, or "
            "the regressors are too nearly dependent"
        )
    return lattice


def covering(frame: Frame, half: Floats) -> Lattice:
    """The least root that holds |z| ≤ half with the slack to spare."""
    half = np.fmin(half, 2.0 * _WIDEST)  # too wide to accept, but finite
    half = np.maximum(half, max(2.0**-20 * half.max(), 2.0 / _WIDEST))
    half = np.maximum(half, 64.0 * frame.rounding(half))
    lattice = _lattice(frame, powers_of_two_above(half))
    if (half * SAFETY + lattice.slack > lattice.radius).any():
        lattice = _lattice(frame, 2.0 * lattice.radius)  # whose slack is under a quarter
    return lattice


def centre_and_half(limits: Floats) -> tuple[Floats, Floats]:
    """Of a box that is `limits`, overhung by between one and two roundings."""
    origin = 0.5 * limits[:, 0] + 0.5 * limits[:, 1]
    half = np.abs(limits.T - origin).max(axis=0)
    # This is at least twice the error of a vertex, and covers that of `half` too.
    half += Frame(origin, np.diag(half)).rounding_in_parameters(np.ones(len(half)))
    return origin, half


def _along_axes(natural: Frame, limits: Floats) -> tuple[Frame, Lattice]:
    """A root that is `limits`, with that overhang."""
    origin, half = centre_and_half(limits)
    units = half / np.abs(natural.matrix).sum(axis=1)
    radius = powers_of_two_above(units.clip(1.0 / _WIDEST, _WIDEST))
    radius = np.maximum(radius, max(2.0**-20 * radius.max(), 2.0 / _WIDEST))
    frame = Frame(origin, np.diag(half / radius))
    return frame, _lattice(frame, radius)


def _hull(frame: Frame, half: Floats, round_axes: int = 0) -> Floats:
    """Limits on θ over |z| ≤ half, with an ellipsoid in the leading axes; rounded outward."""
    spread = np.abs(frame.matrix[:, round_axes:]) @ half[round_axes:]
    spread += np.hypot.reduce((frame.matrix * half)[:, :round_axes], axis=1, initial=0.0) * SAFETY
    spread += 2.0 * frame.rounding_in_parameters(half)
    return np.stack([frame.origin - spread, frame.origin + spread], axis=1)


def _trimmed(box: Floats, frame: Frame, half: Floats, radius: float) -> Floats:
    """Make a box finite, and drop vast parts of it that are known to hold no member."""
    near, far = _hull(frame, half), _hull(frame, np.full(len(box), 1024.0 * radius))
    width = near[:, 1] - near[:, 0]
    low = np.where(np.isfinite(box[:, 0]), box[:, 0], np.fmin(near[:, 0], box[:, 1] - width))
    high = np.where(np.isfinite(box[:, 1]), box[:, 1], np.fmax(near[:, 1], low + width))
    trimmed = np.stack([np.fmax(low, far[:, 0]), np.fmin(high, far[:, 1])], axis=1)
    return np.where(trimmed[:, :1] < trimmed[:, 1:], trimmed, np.stack([low, high], axis=1))


def _face_enclosures(frame: Frame, lattice: Lattice, box: Floats, inward: float) -> Floats:
    """Functions that are positive on each face's inner side, or its outer if `inward` < 0."""
    scales = np.tile(powers_of_two_above(np.abs(frame.matrix).max(axis=1)), 2)
    gradients = np.concatenate([frame.matrix, -frame.matrix]) / scales[:, None]
    values = np.concatenate([frame.origin - box[:, 0], box[:, 1] - frame.origin]) / scales
    distant = 4.0 * lattice.radius.sum()  # a face this far off has one sign on all of the root
    return linear_enclosures(
        inward * values.clip(-distant, distant), inward * gradients, lattice.radius
    )


def _is_within(region: Pavable, radius: float, box: Floats, budget: Budget) -> bool:
    """Try to prove that no member lies beyond the box."""
    frame, half = region.frame, np.full(len(box), radius)
    hull = _hull(frame, half)
    if (box[:, 0] <= hull[:, 0]).all() and (hull[:, 1] <= box[:, 1]).all():
        return True
    lattice = covering(frame, half)
    beyond = Inequalities.at_least(1, _face_enclosures(frame, lattice, box, -1.0))
    search = Search(region.inequalities(frame).intersect(beyond), lattice)
    settle(search, budget, lambda: any(chunk.inner for chunk in search.chunks))
    return not any(chunk.outer for chunk in search.chunks)
