"""Models for the survey, on systems and seeds that the code was not tuned on.

The inputs are binary or uniform, and the noise is Student's t. Each function builds its model
anew from cached arrays, so that a timing includes the model but not the simulation.
"""

import functools
from typing import Any

import numpy as np
from scipy.signal import lfilter

import setregions as sr
from setregions.runtime.arrays import Floats

N, SEED = 300, 8128
POLES = 0.55, -0.35, 0.2


def _noise(rng: np.random.Generator, n: int) -> Floats:
    return 0.3 * rng.standard_t(4, n)


def _taps(count: int) -> Floats:
    return 1.2 * (-0.7) ** np.arange(count) + 0.4 * 0.9 ** np.arange(count)


@functools.lru_cache(1)
def table(d: int, n: int) -> tuple[Floats, Floats]:
    """Correlated columns of unlike scales, the last of them constant, and their output."""
    rng = np.random.default_rng([SEED, d])
    X = (rng.uniform(-1.0, 2.0, (n, d)) + rng.normal(size=(n, 1))) * np.geomspace(30.0, 1.0, d)
    X[:, -1] = 1.0
    return X, X @ _taps(d) + _noise(rng, n)


@functools.lru_cache(1)
def log(n: int, nb: int, na: int = 0, nf: int = 0, c: float = 0.0, d: float = 0.0) -> Any:
    """The input and output of A·y = (B/F)·u + (C/D)·w, from rest."""
    rng = np.random.default_rng([SEED, nb, na, nf])
    u = np.where(np.cumsum(rng.random(n) < 0.35) % 2, 1.0, -1.0)
    A, F = (np.atleast_1d(np.poly(POLES[:order])) for order in (na, nf))
    forced = lfilter([0.0, *_taps(nb)], F, u)
    return u, lfilter([1.0], A, forced + lfilter([1.0, c], [1.0, -d], _noise(rng, n)))


def _saturation(x: Any, theta: Any) -> Any:
    return theta[0] * x / (theta[1] + x)


def _sigmoid(x: Any, theta: Any) -> Any:
    return theta[0] / (1.0 + np.exp(theta[1] * (theta[2] - x)))


_CURVES = {2: (_saturation, [6.0, 1.5]), 3: (_sigmoid, [6.0, 1.2, 4.0])}


@functools.lru_cache(1)
def _curve(d: int, n: int) -> tuple[Floats, Floats]:
    rng, (f, truth) = np.random.default_rng([SEED, d]), _CURVES[d]
    x = rng.uniform(0.2, 9.0, n)
    return x, f(x, truth) + _noise(rng, n)


def sigmoid_data(n: int) -> tuple[Floats, Floats]:
    return _curve(3, n)


def regression(d: int = 2, n: int = N) -> sr.LinearRegression:
    return sr.LinearRegression(*table(d, n))


def fir(d: int = 2, n: int = N) -> sr.FIR:
    return sr.FIR(*log(n + d, d), nb=d)


def arx(d: int = 2, n: int = N) -> sr.ARX:
    na, nb = d // 2, d - d // 2
    return sr.ARX(*log(n + nb, nb, na), na=na, nb=nb)


def output_error(d: int = 2, n: int = N) -> sr.OutputError:
    return sr.OutputError(*log(n, d - 1, nf=1), nb=d - 1, nf=1)


def armax(d: int = 3, n: int = N) -> sr.ARMAX:
    return sr.ARMAX(*log(n, d - 2, na=1, c=0.3), na=1, nb=d - 2, nc=1)


def box_jenkins(d: int = 4, n: int = N) -> sr.BoxJenkins:
    return sr.BoxJenkins(*log(n, d - 3, nf=1, c=0.3, d=0.6), nb=d - 3, nc=1, nd=1, nf=1)


def curve(d: int = 2, n: int = N) -> sr.NonlinearRegression:
    f, truth = _CURVES[d]
    return sr.NonlinearRegression(f, *_curve(d, n), start=0.8 * np.array(truth))


def region(method: Any, model: Any, d: int = 2, n: int = N, **options: Any) -> sr.Region:
    """At 95%, and with m = 100 unless the options say otherwise."""
    return method(model(d, n), rng=SEED, **options)


def case(*arguments: Any, **options: Any) -> functools.partial[sr.Region]:
    """A call of `region`, which another process can make."""
    return functools.partial(region, *arguments, **options)


def soft_rank(model: Any, rng: int) -> sr.RankRegion:
    """A user's own statistic, which limits the effect of large residuals."""
    return sr.RankRegion(model, lambda X, v, _: np.sum((X.T @ np.tanh(v)) ** 2), 1, 95, rng=rng)


def beacons(d: int) -> sr.Constraints:
    """The points whose distances to all but one of eight beacons are right to within 0.3."""
    places = np.random.default_rng(SEED).uniform(-4.0, 4.0, (8, d))
    ranges = np.linalg.norm(places - 0.5, axis=1)
    return sr.Constraints(
        lambda p: np.sqrt(((places - p) ** 2).sum(axis=1)), ranges - 0.3, ranges + 0.3, relax=1
    )
