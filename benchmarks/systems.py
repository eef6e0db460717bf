"""Simulated data."""

import numpy as np
from scipy.signal import lfilter

from setregions.arithmetic.arrays import Floats


def fir(d: int, n: int, seed: int = 0) -> tuple[Floats, Floats]:
    """The FIR system of Carè, Csáji and Campi, with further taps for d > 2; n residuals."""
    rng = np.random.default_rng(seed)
    u = lfilter([1.0], [1.0, -0.75], rng.normal(size=n + d))
    taps = [0.0, 0.7, *(0.3 * 0.6 ** np.arange(d - 1))]
    return u, lfilter(taps, [1.0], u) + rng.laplace(scale=0.1 / np.sqrt(2.0), size=n + d)
