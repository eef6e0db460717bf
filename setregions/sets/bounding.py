"""`Set.bounds` and `Set.ellipsoid`."""

from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from setregions.arithmetic.products import accurate_entries
from setregions.arithmetic.rounding import gamma
from setregions.enclosures.quadratic.quadric_set import QuadricSet
from setregions.engine.budget import Budget, Status
from setregions.engine.lattice import MAX_DIMENSION, MAX_DIRECTED
from setregions.runtime.arguments import as_numbers
from setregions.runtime.arrays import Floats
from setregions.sets.bounds import Bounds, as_limits, as_witnesses
from setregions.sets.domain import as_box
from setregions.sets.extremes import LinearRange, over_box
from setregions.sets.pavable import Extent
from setregions.sets.paving import Paving, paved, paves_cheaply, unpaved
from setregions.sets.separable.limits import maxima_in_box, separable_maxima

if TYPE_CHECKING:
    from setregions.sets.set import Set

# A paving of this gap is where a directed search starts.
_ROUGH_GAPS = {1: 0.1, 2: 0.1, 3: 0.3, 4: 0.6, 5: 0.9}
# A duality gap below this is not worth a paving.
_SMALL_GAP = 1e-4
_TOLERABLE_GAP = 0.01  # of cells, which a paving would not lower soon
_DIRECTIONS, _OUTLINE_TOLERANCE = 8, 0.03


class Ellipsoid(NamedTuple):
    """The set (θ − center)ᵀ·shape⁻¹·(θ − center) ≤ 1. Made by `Set.ellipsoid`.

    Attributes
    ----------
    center, shape : d numbers, and a d × d matrix.
    """

    center: Floats
    shape: Floats


def bounds(region: "Set", c: Any, tol: Any, box: Any, budget: Budget) -> Bounds:
    """See `Set.bounds`."""
    d = len(region.names)
    rows = np.eye(d) if c is None else _as_rows(c, d)
    tolerance, limits = 0.25 * as_tol(tol), None if box is None else as_box(box, region.names)
    if limits is None:
        by_cells = _by_cells(region, rows, tolerance, budget)
    else:
        by_cells = _in_wide_box(region, tolerance, limits, budget) if c is None else None
    if by_cells is not None:
        found = by_cells
    elif region.quadrics is None:
        region.require_pavable(f"the bounds of {region.method} on this model take", MAX_DIRECTED)
        found = _by_paving(region, rows, tolerance, limits, budget)
    elif d > MAX_DIMENSION or region.quadrics.is_star_shaped_in(limits):
        found = _by_subsets(region, region.quadrics, rows, tolerance, limits, budget)
    else:
        found = _by_either(region, region.quadrics, rows, tolerance, limits, budget)
    if limits is not None and not found.is_empty:
        own, outer = over_box(rows, limits), found.outer
        misses = ((outer[:, 1] < own[:, 0]) | (own[:, 1] < outer[:, 0])).any()
        outer[:] = np.nan if misses else outer.clip(own[:, :1], own[:, 1:])
    names = region.labels if c is None else [f"row {k + 1} of c" for k in range(len(rows))]
    return concluded(found, names, tol, budget)


def concluded(found: Bounds, names: list[str], tol: Any, budget: Budget) -> Bounds:
    """With its names, and the reason why the search stopped."""
    region = found.region
    is_tight = (found.is_unlimited or found.gap <= float(tol)) and budget.stop != "interrupted"
    is_finite = np.isfinite(found.outer).all()
    may_stall = is_finite or region.quadrics is not None or region.precision_limit
    shortfall: Status = "precision" if may_stall and not region.exact_fit else "converged"
    return replace(found, names=names, status="converged" if is_tight else budget.stop or shortfall)


def _by_either(
    region: "Set",
    quadrics: QuadricSet,
    rows: Floats,
    tolerance: float,
    box: Floats | None,
    budget: Budget,
) -> Bounds:
    """Multipliers first. A paving has no duality gap, so it tightens what they leave."""
    with budget.share(0.2):
        found = _by_subsets(region, quadrics, rows, tolerance, box, budget)
    is_tight = found.is_unlimited or found.gap <= max(4.0 * tolerance, _SMALL_GAP)
    if is_tight or budget.stop == "interrupted":
        return found
    budget.stop = None
    other = _by_paving(region, rows, tolerance, box, budget)
    if other.windowed:
        return found if np.isfinite(found.outer).any() else other
    return other if other.gap <= found.gap else found


def _by_cells(region: "Set", rows: Floats, tolerance: float, budget: Budget) -> Bounds | None:
    """For a separable model. Each end may take nearly half of `tol`."""
    found = separable_maxima(region, np.concatenate([-rows, rows]), 1.96 * tolerance, budget)
    if found is None:
        return None
    outer, points = as_limits(found.upper), as_witnesses(found.witnesses)
    budget.stop = budget.stop or "precision"  # unless the limits are tight
    return Bounds(
        *(outer, _reached(rows, points), points, [], region, False, "unknown", None),
        domain=found.domain,
        windowed=not found.survey.covers_stable,
        reaches_edge=bool(np.isinf(outer).any()),
        survey=found.survey,
    )


def _in_wide_box(region: "Set", tolerance: float, box: Floats, budget: Budget) -> Bounds | None:
    """For a separable model. Cells suit a wide box, and a paving tightens what they leave."""
    with budget.share(0.6):
        ends = maxima_in_box(region, 1.96 * tolerance, box, budget)
    if ends is None:
        return None
    outer, points = as_limits(ends[0]).clip(box[:, :1], box[:, 1:]), as_witnesses(ends[1])
    rows = np.eye(len(box))
    reached = outer, _reached(rows, points), points
    at_edge = bool((outer == box).any())
    found = Bounds(*reached, [], region, False, "unknown", box, domain=box, reaches_edge=at_edge)
    is_tight = found.gap <= max(4.0 * tolerance, _TOLERABLE_GAP)
    if is_tight or len(box) > MAX_DIRECTED or budget.stop == "interrupted":
        return found
    budget.stop = None
    other = _by_paving(region, rows, tolerance, box, budget)
    return other if other.gap < found.gap else found


def start_of_search(region: "Set", box: Floats | None, budget: Budget) -> Paving:
    """The paving from which `maximise` bounds any objective, for up to eight parameters."""
    if paves_cheaply(region):
        return paved(region, _ROUGH_GAPS[len(region.names)], box, budget)
    return unpaved(region, box, budget)


def for_outlines(region: "Set", pairs: list[list[int]]) -> Paving:
    """A paving that is fine only where it decides the projections on these pairs of parameters."""
    region.require_pavable(f"the projections of {region.method} on this model take", MAX_DIRECTED)
    angles = np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS
    rows = np.zeros((len(pairs), _DIRECTIONS, len(region.names)))
    for own, pair in zip(rows, pairs, strict=True):  # evenly spaced where the projection is round
        plane = np.linalg.qr(region.frame.matrix[pair].T, mode="r")
        own[:, pair] = np.linalg.solve(plane, [np.cos(angles), np.sin(angles)]).T
    objective, budget = LinearRange(np.concatenate(rows), _OUTLINE_TOLERANCE), Budget()
    return unpaved(region, None, budget).toward(objective, budget)


def _by_paving(
    region: "Set", rows: Floats, tolerance: float, box: Floats | None, budget: Budget
) -> Bounds:
    paving = start_of_search(region, box, budget)
    if paving.extent == "unbounded" and paving.windowed:
        sides = np.repeat(rows.any(axis=1, keepdims=True), 2, axis=1)
    else:
        with budget.share(0.3):
            sides = paving.sides_at_edge(rows, budget)
    # Each end may take nearly half of `tol`, of which `tolerance` is a quarter.
    upper, _, found = paving.maximise(LinearRange(rows, 1.96 * tolerance), budget)
    outer, points = as_limits(upper), as_witnesses(found)
    empty = bool(np.isnan(outer).all())
    limits = np.where(sides & ~empty, [-np.inf, np.inf], outer)
    return over_paving(
        paving, box, limits, _reached(rows, points), points, empty, bool(sides.any())
    )


def over_paving(
    paving: Paving,
    box: Floats | None,
    outer: Floats,
    inner: Floats,
    witnesses: Floats,
    is_empty: bool,
    leaves_window: bool,
) -> Bounds:
    """Unnamed limits that were searched from a paving, with what that paving covers."""
    return Bounds(
        outer,
        inner,
        witnesses,
        [],
        paving.region,
        paving.complete,
        "empty" if is_empty and paving.complete else paving.extent,
        box,
        domain=paving.domain,
        windowed=paving.windowed,
        reaches_edge=leaves_window if paving.windowed else paving.reaches_edge,
    )


def as_tol(tol: Any) -> float:
    if not (isinstance(tol, Real) and 0.0 < float(tol) < 1.0):
        raise ValueError(f"tol must lie between 0 and 1, such as 1e-6; got {tol!r}")
    return float(tol)


def _as_rows(c: Any, d: int) -> Floats:
    rows = np.atleast_2d(as_numbers(c, "c"))
    if rows.ndim != 2 or rows.shape[1] != d or not len(rows) or not np.isfinite(rows).all():
        raise ValueError(
            f"c must be {d} finite numbers, or rows of them; its shape is {np.shape(c)}"
        )
    return rows


def _by_subsets(
    region: "Set",
    quadrics: QuadricSet,
    rows: Floats,
    tolerance: float,
    box: Floats | None,
    budget: Budget,
) -> Bounds:
    tolerance, both = 1.0 if region.exact_fit else tolerance, np.concatenate([-rows, rows])
    null_directions = quadrics.null_directions(both, box)
    with budget.share(0.8):
        upper, proposals = quadrics.maxima(both, tolerance, box, null_directions, budget)
    # Only the search from the estimate proposes points on the boundary itself.
    members = verified(region, proposals, tolerance * quadrics.is_star_shaped_in(box), box)
    outer, points = as_limits(upper), as_witnesses(members)
    extent: Extent = "unbounded" if null_directions.unlimited.any() else "unknown"
    if np.isnan(outer).all() and (
        box is None or (quadrics.is_concave and quadrics.is_star_shaped_in(box))
    ):
        extent = "empty"
    elif box is None and np.array_equal(rows, np.eye(len(rows.T))):
        extent = "bounded" if np.isfinite(outer).all() else extent
    elif extent == "unknown" and budget.stop != "interrupted":
        with budget.running():
            extent = region.known_extent()[0]
    complete = box is None or extent == "empty" or _is_within(quadrics, box, budget)
    unlimited = np.logical_or(*np.split(null_directions.unlimited, 2)) & (box is None)
    found = outer, _reached(rows, points), points
    return Bounds(*found, [], region, complete, extent, box, unlimited=unlimited, domain=box)


def _is_within(quadrics: QuadricSet, box: Floats, budget: Budget) -> bool:
    axes = np.concatenate([-np.eye(len(box)), np.eye(len(box))])
    whole = as_limits(quadrics.maxima(axes, 1e-3, budget=budget)[0])
    return bool((box[:, 0] <= whole[:, 0]).all() and (whole[:, 1] <= box[:, 1]).all())


def verified(region: "Set", proposals: Floats, tolerance: float, box: Floats | None) -> Floats:
    """Draw each z toward the estimate until it is an exact member; NaN if it never is."""
    points, step = np.full(proposals.shape, np.nan), min(max(tolerance, 2.0**-40), 1.0)
    proposed = np.isfinite(proposals).all(axis=1)
    while (missing := np.flatnonzero(np.isnan(points[:, 0]) & proposed)).size and step < 4.0:
        tried = region.frame.to_parameters(proposals[missing] * max(1.0 - step, 0.0))
        members = region.contains(tried)
        if box is not None:
            members &= ((box[:, 0] <= tried) & (tried <= box[:, 1])).all(axis=1)
        points[missing[members]], step = tried[members], 4.0 * step
    return points


def _reached(rows: Floats, points: Floats) -> Floats:
    """c·witness, to the nearest double or so."""
    return np.array(
        [
            accurate_entries(x, row[:, None])[0].value[:, 0]
            for row, x in zip(rows, points, strict=True)
        ]
    )


def ellipsoid(region: "Set") -> Ellipsoid:
    """See `Set.ellipsoid`."""
    quadrics, frame, d = region.quadrics, region.frame, len(region.names)
    centre, axes = frame.origin, np.full((d, d), np.inf)
    if quadrics is not None:
        centre, axes = quadrics.ellipsoid()
    may_pave = quadrics is None or (d <= MAX_DIMENSION and not quadrics.is_concave)
    if may_pave and not np.isfinite(axes).all():
        paving = paved(region, _ROUGH_GAPS.get(d, 1.0) / 3, None, Budget()).uninterrupted()
        centre, axes = paving.enclosing_axes() if paving.complete else (centre, axes)
    if not np.isfinite(axes).all():
        raise ValueError(
            "no ellipsoid is proven to hold this region, which may be unbounded; see bounds()"
        )
    if not axes.any():
        raise ValueError("the region is empty, so it has no ellipsoid")
    # Entry (j, k) errs by at most γ·s_j·s_k, with s the rows' lengths; d·γ·diag(s²) outweighs it.
    shape = axes @ axes.T
    if not (np.isfinite(shape).all() and shape.diagonal().min() > 2.0**-960):
        raise ValueError(
            "the ellipsoid's shape is past the range of doubles; change the data's units"
        )
    return Ellipsoid(
        centre, 0.5 * (shape + shape.T) + np.diag(2 * d * gamma(d + 6) * shape.diagonal())
    )
