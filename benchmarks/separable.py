"""All limits of SPS on output error (n = 500) and on NIST's curves, with no box; m = 100.

Times are CPU seconds. The grid has 40 points an axis and is timed on a sample. It reduces the data
once for each denominator, and tests all numerators by one product.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import lfilter

import setregions as sr
from benchmarks import grids
from benchmarks.timing import Row, against, timed

COLUMNS = "work", "ours", "peer", "result"
DATA = Path(__file__).parents[2] / "shared" / "data" / "curves"
POLES = {1: [0.7], 2: [0.75 + 0.37j, 0.75 - 0.37j], 3: [0.8, 0.6 + 0.5j, 0.6 - 0.5j]}
POINTS = 40
CURVES = {
    "Chwirut2": (0.05, lambda x, b: np.exp(-b[0] * x) / (b[1] + b[2] * x)),
    "Eckerle4": (0.05, lambda x, b: b[0] / b[1] * np.exp(-0.5 * ((x - b[2]) / b[1]) ** 2)),
    "Bennett5": (0.05, lambda x, b: b[0] * (b[1] + x) ** (-1 / b[2])),
    "Kirby2": (0.1, lambda x, b: (b[0] + b[1] * x + b[2] * x**2) / (1 + b[3] * x + b[4] * x**2)),
    "MGH17": (0.1, lambda x, b: b[0] + b[1] * np.exp(-x * b[3]) + b[2] * np.exp(-x * b[4])),
    "Thurber": (0.1, lambda x, b: np.polyval(b[3::-1], x) / (1 + x * np.polyval(b[:3:-1], x))),
    "MGH09": (0.1, lambda x, b: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3])),
    "Rat42": (0.1, lambda x, b: b[0] / (1 + np.exp(b[1] - b[2] * x))),
    "Rat43": (0.1, lambda x, b: b[0] / (1 + np.exp(b[1] - b[2] * x)) ** (1 / b[3])),
}


def output_error(nb: int, nf: int, n: int = 500) -> sr.SPS:
    rng = np.random.default_rng(0)
    u = lfilter([1.0], [1.0, -0.5], rng.normal(size=n))
    x = lfilter([0.0, 1.0, 0.5, 0.3, 0.2][: 1 + nb], np.poly(POLES[nf]).real, u)
    return sr.SPS(sr.OutputError(u, x + rng.laplace(scale=0.5**0.5, size=n), nb, nf), rng=1)


def curve(name: str) -> sr.SPS:
    lines = (DATA / f"{name}.dat").read_text().splitlines()
    certified = [float(line.split()[4]) for line in lines[40:50] if " = " in line]
    y, x = np.loadtxt(lines[60:]).T
    return sr.SPS(sr.NonlinearRegression(CURVES[name][1], x, y, certified), rng=1)


def dead_time() -> sr.SPS:
    def step(t: Any, gain: Any, tau: Any, delay: Any) -> Any:
        return gain * (1.0 - np.exp(-np.maximum(t - delay, 0.0) / tau))

    t, noise = np.linspace(0.0, 10.0, 60), 0.05 * np.random.default_rng(0).normal(size=60)
    model = sr.NonlinearRegression(step, t, step(t, 2.0, 1.5, 1.2) + noise, [1.5, 1.0, 1.0])
    return sr.SPS(model, rng=1)


def rows() -> Iterator[Row]:
    output_error(2, 1).bounds(tol=0.5)  # compile first
    for nb, nf in (4, 1), (3, 2), (4, 2), (3, 3):
        region = output_error(nb, nf)
        work, spent = _measured(f"output error, nb = {nb}, nf = {nf}", region, 0.05)
        yield against(work, spent, "grid", _grid_seconds(region, nb, nf))
    for name in CURVES if DATA.is_dir() else ():
        yield timed(*_measured(name, curve(name), CURVES[name][0]))
    yield timed(*_measured("a step with dead time, n = 60", dead_time(), 0.05))
    if DATA.is_dir():
        region = curve("Chwirut2")
        region.band(time_limit=0.2)  # compile first
        start = time.process_time()
        gap = region.band(workers=1).gap
        yield timed(f"Chwirut2, its band at 50 points: gap {gap:.2g}", time.process_time() - start)


def _measured(name: str, region: sr.SPS, tol: float) -> tuple[str, float]:
    region.bounds(time_limit=0)  # compile first
    start = time.process_time()
    found = region.bounds(tol=tol, workers=1)
    spent, scope = time.process_time() - start, "in a window"
    if found.survey.covers_stable:
        scope = "over all stable plants"
    if found.survey.runaway is not None:
        return f"{name}: huge or unbounded, with a direction", spent
    if not np.isfinite(found.outer).all():
        return f"{name}: no finite limits", spent
    return f"{name}: gap {found.gap:.2g} {scope}", spent


def _grid_seconds(region: sr.SPS, nb: int, nf: int, trials: int = 3) -> float:
    model, theta, signs = region.model, region.estimate, region.signs.astype(float)
    box = theta[:nb, None] + 5.0 * np.linalg.norm(region.frame.matrix[:nb], axis=1)[:, None] * [
        -1,
        1,
    ]
    b = np.insert(grids.grid_points(box, POINTS)[: POINTS**3], 0, -1.0, axis=1)
    upper = np.triu_indices(1 + nb)
    monomials, start = b[:, upper[0]] * b[:, upper[1]], time.process_time()
    for _ in range(trials):
        gradient = model.gradient_at(theta)
        products = np.linalg.qr(gradient).Q[:, :, None] * np.c_[model.y, gradient[:, :nb]][:, None]
        sums = (signs @ products.reshape(model.n, -1)).reshape(len(signs), -1, 1 + nb)
        forms = (sums.mT @ sums * (2.0 - np.eye(1 + nb)))[:, *upper]
        for part in np.array_split(monomials, 64):
            _ = ((forms[1:] - forms[0]) @ part.T > 0.0).sum(axis=0, dtype=np.uint8) >= region.q
    return (time.process_time() - start) / trials * POINTS ** (nb + nf) / len(b)
