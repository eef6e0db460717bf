"""Choose the searches that the budget allows, and check their witnesses."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from setregions.engine.budget import Budget
from setregions.runtime.arrays import Floats
from setregions.sets.bounds import Survey, as_limits
from setregions.sets.separable.cover import BoxSearch, CoverSearch
from setregions.sets.separable.search import CellSearch
from setregions.sets.separable.stable import StableSearch, stable_box
from setregions.sets.separable.windows import WindowSearch

if TYPE_CHECKING:
    from setregions.sets.set import Set

_FIRST_TOLERANCE = 0.025
_WIDE, _ROOM = 16.0, 6.0  # standard errors


class Maxima(NamedTuple):
    upper: Floats
    witnesses: Floats
    """Exact members."""
    domain: Floats
    """Limits on each parameter, within which lies what was searched."""
    survey: Survey


def separable_maxima(
    region: "Set", rows: Floats, tolerance: float, budget: Budget
) -> Maxima | None:
    """The largest values of `rows` times θ, which are some −c and then each c.

    Returns None if the region has no separable form, or that is of no use at the estimate.
    """
    if (near := _about_estimate(region, rows, budget)) is None:
        return None
    test = near.test
    if not test.form.has_poles:
        _run(near, tolerance, budget)
        return _in_window(region, near, near.far)
    _run(near, max(tolerance, _FIRST_TOLERANCE), budget, 0.8)
    first, cover = near.upper(), StableSearch(near)
    if cover.seconds < budget.left():
        _run(cover, np.inf, budget, 0.5)
    if not np.isfinite(cover.upper()).all():
        with budget.share(0.3), budget.running():
            cover.probe(budget)
        _run(near, tolerance, budget)
        return _in_window(region, near, np.concatenate([cover.witnesses, near.far]))
    _run(cover, tolerance, budget, 0.6)
    upper = cover.upper()
    if np.isfinite(first).all():  # the part about the estimate may hold unstable plants too
        near.learn(cover)
        _run(near, tolerance, budget)
        cover.learn(near)
        upper = np.maximum(upper, near.upper())
    domain = np.tile([-np.inf, np.inf], (len(near.start), 1))
    domain[test.form.nonlinear] = stable_box(len(test.form.nonlinear))
    witnesses = _members(region, cover)
    far = _beyond(region, witnesses, near, first)
    survey = Survey(True, far, None if far is None else as_limits(first))
    return Maxima(np.maximum(upper, _reached(rows, witnesses)), witnesses, domain, survey)


def maxima_in_box(
    region: "Set", tolerance: float, box: Floats, budget: Budget
) -> tuple[Floats, Floats] | None:
    """Those of each −θ_j and θ_j, with witnesses.

    Returns None unless the box is wide, holds the estimate, and leaves the linear parameters room.
    """
    rows, room = np.vstack([-np.eye(len(box)), np.eye(len(box))]), box.T - region.frame.origin
    if (
        not (room * [[-1.0], [1.0]] > 0.0).all()
        or region.frame.radius(np.abs(room).max(axis=0)).max() < _WIDE
    ):
        return None
    near = _about_estimate(region, rows, budget)
    if near is None or not np.isfinite(box[near.form.nonlinear]).all():
        return None
    if (np.abs(room) < _ROOM * near.errors)[:, near.form.linear].any():
        return None
    _run(cover := BoxSearch(near, box, region.contains), tolerance, budget)
    witnesses = _members(region, cover)
    return np.maximum(cover.upper(), _reached(rows, witnesses)), witnesses


def _about_estimate(region: "Set", rows: Floats, budget: Budget) -> WindowSearch | None:
    if region.exact_fit or (test := region.separable) is None:
        return None
    near = WindowSearch(test, region.frame, rows)
    if not (near.is_usable and region.contains(near.start)):
        return None
    budget.has_long_jobs = True
    return near


def _run(
    search: WindowSearch | CoverSearch, tolerance: float, budget: Budget, share: float = 1.0
) -> None:
    with budget.share(share), budget.running():
        budget.heed()
        search.run(tolerance, budget)


def _in_window(region: "Set", near: WindowSearch, others: Floats) -> Maxima:
    witnesses, domain = _members(region, near), np.tile([-np.inf, np.inf], (len(near.start), 1))
    upper, (origin, matrix) = np.maximum(near.upper(), _reached(near.rows, witnesses)), near.frame
    ends = np.sort(matrix[..., None] * near.limits, axis=2).sum(axis=1)
    rounding = near.frame.rounding_in_parameters(np.abs(near.limits).max(axis=1))
    domain[near.form.nonlinear] = origin[:, None] + ends + 2.0 * rounding[:, None] * [-1.0, 1.0]
    runaway = near.runaway if near.runaway is not None and region.contains(near.runaway) else None
    survey = Survey(False, _beyond(region, others, near, upper), runaway=runaway)
    return Maxima(upper, witnesses, domain, survey._replace(has_holes=not near.inside().all()))


def _reached(rows: Floats, witnesses: Floats) -> Floats:
    return (rows * witnesses).sum(axis=1)


def _members(region: "Set", search: CellSearch) -> Floats:
    """The search's witnesses, with the estimate in place of any that the exact test fails."""
    points = search.witnesses[: len(search.rows)]
    return np.where(region.contains(points)[:, None], points, search.start)


def _beyond(region: "Set", points: Floats, near: WindowSearch, upper: Floats) -> Floats | None:
    """The member among the points that lies farthest beyond these bounds, if any does."""
    excess = ((points @ near.rows.T - upper) / (near.units + 2.0**-1000)).max(axis=1)
    order = np.argsort(-excess)[: np.count_nonzero(excess > 0.0)]
    return next((x for x in points[order] if region.contains(x)), None)
