"""From a region to the leaves of its paving: find a domain, and search it."""

import contextlib
import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.processor import proof
from setregions.engine.budget import Budget
from setregions.engine.lattice import MAX_DIMENSION
from setregions.engine.leaves import Leaves
from setregions.engine.search import Search, Status
from setregions.engine.subdivide import total_volume
from setregions.engine.tree import Tree
from setregions.paving.domain import Domain, as_box, domain_for, find_domain, first_window
from setregions.paving.extent import Stopped, is_laborious
from setregions.paving.geometry.support import ranges
from setregions.paving.pavable import Pavable
from setregions.paving.progress import progress_bar

DEFAULT_GAPS = {1: 1e-6, 2: 1e-4, 3: 1e-2, 4: 0.1, 5: 0.5}
# For regions that are modelled box by box, which costs far more.
DEFAULT_LOCAL_GAPS = {1: 1e-6, 2: 1e-4, 3: 0.05, 4: 0.5, 5: 0.9}
_LONG_EFFORT = 600  # batches
_WINDOWS = 5
_GLANCE = 0.6  # a gap that shows whether a window is wide enough


class Outcome(NamedTuple):
    domain: Domain
    runs: list[Leaves]
    status: Status


@proof
def pave(
    region: Pavable, gap: Any, box: Any, frame: Any, budget: Budget, progress: bool
) -> Outcome:
    """Check the options of `Region.pave`, and do its work."""
    target = _as_gap(gap, region)
    if not (frame is None or (isinstance(frame, str) and frame == "axes")):
        raise ValueError(f'frame must be "axes" or None, not {frame!r}')
    limits, on_axes = None if box is None else as_box(box, region.names), frame == "axes"
    with _shown(progress, budget, target, region):
        try:
            domain = find_domain(region, limits, on_axes, budget)
        except (Stopped, KeyboardInterrupt) as stop:
            domain = domain_for(region, limits, on_axes, "unknown", np.inf)
            status: Status = stop.status if isinstance(stop, Stopped) else "interrupted"
            return Outcome(domain, domain.search(region).runs, status)
        search = domain.search(region)
        window = np.full((2, len(region.names)), first_window(region))
        settled = domain, search
        for left in reversed(range(_WINDOWS * (domain.windowed and domain.extent == "unknown"))):
            outcome = _run(region, domain, search, max(target, _GLANCE), budget)
            if outcome.status != "converged":  # a narrower window that was settled says more
                domain, search = settled
                if outcome.status != "precision" or search.runs is outcome.runs:
                    return Outcome(domain, search.runs, outcome.status)
                break
            settled = domain, search
            growth = wanted_growth(Tree(domain.lattice, search.runs))
            if not left or growth.max() == 1.0:
                break
            window = window * (growth.max() if on_axes else growth)
            domain = domain_for(region, limits, on_axes, "unknown", np.inf, window)
            search = domain.search(region)
        return _run(region, domain, search, target, budget)


@proof
def resume(
    region: Pavable, domain: Domain, runs: list[Leaves], gap: Any, budget: Budget, progress: bool
) -> Outcome:
    """Continue a paving."""
    if runs[0].worth == np.inf:  # not begun, so the domain may not be the final one
        return pave(region, gap, domain.box, None if domain.faces else "axes", budget, progress)
    target = _as_gap(gap, region)
    with _shown(progress, budget, target, region):
        return _run(region, domain, domain.search(region, runs), target, budget)


def wanted_growth(tree: Tree) -> Floats:
    """A factor for the lower and the upper face of each axis; 1 unless members come close to it.

    Members that stop short of a face get just some room, as models often turn unstable further out.
    """
    radius = tree.lattice.radius
    low, high = ranges(tree, np.eye(len(radius)), outer=False).T
    shares = np.stack([-low, high]) / radius
    return np.select([shares > 0.93, shares > 0.75], [1.7, shares / 0.65], 1.0)


def _shown(progress: bool, budget: Budget, gap: float, region: Pavable) -> Any:
    return progress_bar(budget, gap, len(region.names)) if progress else contextlib.nullcontext()


def _run(region: Pavable, domain: Domain, search: Search, gap: float, budget: Budget) -> Outcome:
    earlier, history = math.inf, [(0.0, math.inf)]

    def give_up() -> bool:
        """Stop where eight times the work gained little, or the region seems to have no volume."""
        nonlocal earlier
        lower, upper = total_volume(search.runs)
        history.append((search.effort, upper - lower))
        if not region.is_quadratic and search.effort > _LONG_EFFORT:
            before = next(
                doubt for effort, doubt in reversed(history) if 8.0 * effort <= search.effort
            )
            if upper - lower > 0.6 * before:
                return True
        if lower > 0.0:
            return False
        if not is_laborious(search, 1 / 64, effort=False):
            earlier = upper
        return (region.exact_fit or 256.0 * upper < earlier) and is_laborious(
            search, effort=region.exact_fit
        )

    aim = max(gap - domain.overhang() - 1e-14, 0.0)  # mapping the volumes to θ widens them a little
    status = search.refine(aim, budget, give_up)
    return Outcome(domain, search.runs, status)


def _as_gap(gap: Any, region: Pavable) -> float:
    d = len(region.names)
    if d > MAX_DIMENSION:
        raise ValueError(
            f"pave takes at most {MAX_DIMENSION} parameters, and this model has {d}; "
            "bounds, contains and rank work in higher dimensions"
        )
    if gap is None:
        return (DEFAULT_GAPS if region.is_quadratic else DEFAULT_LOCAL_GAPS)[d]
    if not (isinstance(gap, Real) and 0.0 < float(gap) <= 1.0):
        raise ValueError(f"gap must lie between 0 and 1, such as 0.001; got {gap!r}")
    return float(gap)
