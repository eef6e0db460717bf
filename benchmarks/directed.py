"""All 2d limits, by `bounds(tol=0.05)` with the default work; n = 500, m = 100.

The peer is the uncertified `grid()` of the same test at 40 points an axis. It is timed on a slice
of the grid, and scaled. Times are CPU seconds of one run.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.signal import lfilter

import setregions as sr
from benchmarks import systems
from benchmarks.timing import Row, against

COLUMNS = "work", "ours", "peer", "result"
POINTS = 40


def _arx(method: Any, na: int, nb: int, offset: bool, seed: int = 0) -> Callable[[], sr.Region]:
    return lambda: method(
        sr.ARX(*systems.arx(2, 2, 500, seed), na, nb, offset=offset), rng=seed + 1
    )


def _box_jenkins() -> sr.Region:
    rng = np.random.default_rng(0)
    u = lfilter([1.0], [1.0, -0.5], rng.normal(size=500))
    noise = lfilter([1.0, 0.4], [1.0, -0.5], rng.laplace(scale=np.sqrt(0.5), size=500))
    return sr.SPS(sr.BoxJenkins(u, lfilter([0.0, 1.0], [1.0, -0.7], u) + noise, 1, 1, 1, 1), rng=1)


CASES = {
    "SPS, ARX, d = 4": _arx(sr.SPS, 2, 2, False),
    "SPS, ARX, d = 4, other data": _arx(sr.SPS, 1, 2, True, 7),
    "SPS, ARX, d = 5": _arx(sr.SPS, 2, 2, True),
    "SPS, ARX, d = 6": _arx(sr.SPS, 2, 3, True),
    "SPCR, ARX, d = 4": _arx(sr.SPCR, 2, 2, False),
    "SPCR, ARX, d = 5": _arx(sr.SPCR, 2, 2, True),
    "SPS, ARMAX, d = 4": lambda: sr.SPS(sr.ARMAX(*systems.armax(500), 1, 2, 1), rng=1),
    "SPS, Box–Jenkins, d = 4": _box_jenkins,
}


def _cpu(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def _grid_seconds(region: sr.Region) -> float:
    """The last axes are whole, so that the grid shares what it can between its points."""
    spread = 5.0 * np.linalg.norm(region.frame.matrix, axis=1)
    axes = np.linspace(region.estimate - spread, region.estimate + spread, POINTS).T
    whole = 3 if isinstance(region, sr.SPS) and isinstance(region.model, sr.ARX) else 2
    mesh = np.meshgrid(*axes[:-whole, POINTS // 2, None], *axes[-whole:], indexing="ij")
    points, (test,) = np.stack(mesh).reshape(len(axes), -1).T, region.tests
    test.passes_roughly(points[:POINTS], region.frame)  # compile first
    _, seconds = _cpu(lambda: test.passes_roughly(points, region.frame))
    return seconds * POINTS ** (len(axes) - whole)


def row(name: str) -> Row:
    region, other = CASES[name](), CASES[name]()
    other.bounds(tol=0.9, box=other.estimate[:, None] + [-1e-3, 1e-3], time_limit=0.5)  # compile
    found, seconds = _cpu(lambda: region.bounds(tol=0.05, workers=1))
    line = against(name, seconds, "grid", _grid_seconds(region))
    place = "proven bounded" if found.complete else "in a window"
    return line._replace(ours=f"{line.ours}, gap {found.gap:.3f}, {place}")


def rows() -> Iterator[Row]:
    yield from map(row, CASES)
