"""Tuned Codac pavings, of linear SPS and of plain sets.

Codac's box width is extrapolated from coarse runs to the gap, and only its paving is timed. For SPS
it also gets rounded quadrics in a whitened frame, and a close search box. It runs in a process of
its own, because importing it changes the rounding mode.
"""

import functools
import math
import operator
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.processes import apart
from benchmarks.sets import Problem

Array = NDArray[np.float64]
MAX_OPEN = 8  # "filtered" contracts a box only when at most this many signs are undecided
CLOSE = 1.15  # a run that ends within this factor of the gap counts as reaching it
STEP = 3.0  # the most that the width shrinks from one run to the next
LONG = 5.0  # seconds; a run that takes longer is not repeated


class Run(NamedTuple):
    seconds: float
    gap: float


def quadrics(X: Array, y: Array, signs: Array) -> tuple[Array, Array, Array]:
    """Return (H, centre, T): theta = centre + T x and D_i = [1, x]' H[i] [1, x]."""
    centre = np.linalg.lstsq(X, y, rcond=None)[0]
    W = np.linalg.inv(np.linalg.cholesky(X.T @ X)).T
    d = X.shape[1]
    # det T = 1, so volumes and eps keep the units of theta.
    T = W / np.linalg.det(W) ** (1 / d)
    G = np.einsum("it,tj,tk->ijk", signs, X @ W, np.c_[y - X @ centre, -X @ T])
    Z = G.transpose(0, 2, 1) @ G
    return Z[1:] - Z[0], centre, T


def make_paver(H: Array, q: int, start: Array, route: str) -> Callable[[float], Any]:
    """Return a function that maps eps to a Codac paving of the box `start`."""
    import codac as cd  # late, because importing Codac leaves the FPU rounding upward

    d = len(start)
    x, x0 = cd.VectorVar(d), cd.IntervalVector(start.tolist())
    C = np.triu(H) + np.triu(H, 1)  # C[i, j, k] multiplies v_j v_k, with v = [1, x]

    def horner(c: list[list[float]]) -> Any:
        e = c[0][0]
        for j in range(1, d + 1):
            e = e + x[j - 1] * sum((c[j][k] * x[k - 1] for k in range(j, d + 1)), c[0][j])
        return e

    # One forward-backward separator per quadric, with the centred form.
    positive = cd.Interval(0, cd.oo)
    seps = [cd.SepInverse(cd.AnalyticFunction([x], horner(c)), positive) for c in C.tolist()]
    if route == "qinter":  # stock Codac; the first argument counts the sets that may fail
        stock = cd.SepQInter(len(seps) - q, seps)
        return lambda eps: cd.pave(x0, stock, eps)

    pairs = [(j, k) for j in range(d + 1) for k in range(j, d + 1)]
    M = cd.IntervalMatrix(cd.Matrix([[c[j][k] for j, k in pairs] for c in C.tolist()]))
    one, empty = cd.Interval(1), cd.IntervalVector.empty(d)

    class Filtered(cd.Sep):
        """Bound all D_i by one interval matrix product, then contract the undecided ones."""

        def separate(self, b: Any) -> Any:
            # BoxPair(inner, outer): what `inner` drops is inside, what `outer` drops is outside.
            v = [one] + [b[j] for j in range(d)]
            D = M * cd.IntervalVector([cd.sqr(v[j]) if j == k else v[j] * v[k] for j, k in pairs])
            maybe = np.asarray(D.ub()) > 0
            if np.count_nonzero(maybe) < q:
                return cd.BoxPair(b, empty)
            sure = np.asarray(D.lb()) > 0
            need = q - np.count_nonzero(sure)
            if need <= 0:
                return cd.BoxPair(empty, b)
            undecided = np.flatnonzero(maybe & ~sure).tolist()
            if len(undecided) > MAX_OPEN:
                return cd.BoxPair(b, b)
            parts = [seps[i].separate(b) for i in undecided]
            if len(parts) == 1:
                return parts[0]
            inner = cd.qinter(need - 1, [p.inner for p in parts])
            return cd.BoxPair(inner, cd.qinter(len(parts) - need, [p.outer for p in parts]))

    filtered = Filtered(d)
    return lambda eps: cd.pave(x0, filtered, eps)


def sps_runs(
    X: Array, y: Array, signs: Array, q: int, outer: Array, gaps: list[float]
) -> list[Run]:
    """Runs of Codac's faster route to each gap in turn. The points `outer` surround the region."""
    return apart(_tuned, X, y, signs, q, outer, gaps)


def inversion_runs(problem: Problem, gap: float, patience: float) -> list[Run]:
    """Runs on a plain set, by one separator for all components or one for each.

    They stop short of the gap once a paving takes `patience` seconds.
    """
    return apart(_tuned_inversion, problem, gap, patience)


def time_to(runs: list[Run], gap: float) -> Run:
    """Codac's time to the gap, or its last run if none came close.

    A miss never counts against Codac: a run that went past the gap is scaled back along the log-log
    line from the run before it, and one that ended just short is taken as it is.
    """
    first = next((k for k, run in enumerate(runs) if run.gap <= CLOSE * gap), None)
    if first is None:
        return runs[-1]
    gaps, taken = np.log([(run.gap, run.seconds) for run in runs[first::-1][:2]]).T
    return Run(min(float(np.exp(np.interp(np.log(gap), gaps, taken))), runs[first].seconds), gap)


def _tuned(X: Array, y: Array, signs: Array, q: int, outer: Array, gaps: list[float]) -> list[Run]:
    H, centre, T = quadrics(X, y, signs)
    x = np.linalg.solve(T, (outer - centre).T)
    start = 1.05 * np.stack([x.min(axis=1), x.max(axis=1)], axis=1)
    eps = float(np.ptp(start, axis=1).max()) / 16
    pavers = [make_paver(H, q, start, route) for route in ("filtered", "qinter")]
    return _tune(pavers, eps, gaps)


def _tuned_inversion(problem: Problem, gap: float, patience: float) -> list[Run]:
    import codac as cd

    p, box = cd.VectorVar(len(problem.box)), cd.IntervalVector(problem.box)
    values, limits = problem.f(p, cd), [problem.lower, problem.upper]
    each = [cd.SepInverse(cd.AnalyticFunction([p], x), cd.Interval(*limits)) for x in values]
    routes = [functools.reduce(operator.and_, each)]
    if len(values) > 1:
        whole = cd.AnalyticFunction([p], cd.vec(*values))
        routes.append(cd.SepInverse(whole, cd.IntervalVector([limits] * len(values))))
    pavers = [functools.partial(cd.pave, box, route) for route in routes]
    return _tune(pavers, box.max_diam() / 16, [gap], patience)


def _tune(
    pavers: list[Callable[[float], Any]], eps: float, gaps: list[float], patience: float = np.inf
) -> list[Run]:
    """Narrow the fastest paver's width to each gap. Wide steps keep the earlier runs cheap."""
    first, paver = min(((_run(paver, eps), paver) for paver in pavers), key=lambda pair: pair[0])
    runs, order = [first], 1.0  # the gap falls like eps**order
    for gap in gaps:
        while runs[-1].gap > CLOSE * gap and runs[-1].seconds < patience:
            left = (runs[-1].gap / gap) ** (1.0 / order)
            step = left ** (1.0 / math.ceil(math.log(left, STEP)))
            eps /= step
            runs.append(_run(paver, eps))
            seen = math.log(runs[-2].gap / runs[-1].gap, step)
            order = (1.0 + np.clip(seen, 1.0, 2.0)) / 2.0  # it tends to 1 as the boxes shrink
        if runs[-1].seconds < min(LONG, patience):
            runs[-1] = min(runs[-1], _run(paver, eps))
    return runs


def _run(paver: Callable[[float], Any], eps: float) -> Run:
    start = time.perf_counter()
    paving = paver(eps)
    seconds = time.perf_counter() - start
    inner, edge = (
        sum(box.volume() for box in paving.boxes(kind) if not box.is_empty())
        for kind in (paving.inner, paving.bound)
    )
    return Run(seconds, edge / (inner + edge))
