"""A 100 × 100 grid misses most of a region; and what accuracy costs, for grids and pavings.

SPCR's correlations cannot tell a pole p from 1/p, so the region of a time series has a mirror
part, far from the estimate about which people lay their grids. The data are simulated.
"""

import time

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import lfilter

import setregions as sr

rng = np.random.default_rng(0)
y = lfilter([1.0], [1.0, -0.9, 0.5], rng.normal(size=200))
region = sr.SPCR(sr.ARX(None, y, na=2, nb=0), confidence=0.9, rng=0)
comparison = region.pave(gap=1e-2).compare(region.grid(points=100))
print(comparison, end="\n\n")

figure, (left, right) = plt.subplots(1, 2, figsize=(10.5, 4.8), layout="constrained")
comparison.plot(left)

# For the race, a connected region, and grids that are given its tightest box.
u = rng.normal(size=100)
y = lfilter([0.0, 0.7, 0.3], [1.0], u) + rng.laplace(scale=0.3, size=100)
region = sr.SPS(sr.FIR(u, y, nb=2), confidence=0.9, rng=1)
reference = region.pave(gap=1e-8)
volume = np.mean(reference.volume)


def timed(work, **options):
    """The result, and the shorter of two times, as the first may include compilation."""
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        result = work(**options)
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


grids = [timed(region.grid, box=reference.bounds, points=k) for k in (25, 50, 100, 200, 400, 800)]
pavings = [timed(region.pave, gap=10.0**-k, workers=1) for k in range(1, 8)]
curves = {
    "grid: actual error": [(t, abs(x.volume / volume - 1.0)) for x, t in grids],
    "paving: guaranteed bound": [(t, x.gap) for x, t in pavings],
}
for label, curve in curves.items():
    right.loglog(*np.transpose(curve), "o-", label=label)
    print(f"{label} {curve[-1][1]:.1e} in {1e3 * curve[-1][0]:.0f} ms")
right.set(xlabel="seconds", ylabel="relative error of the volume")
right.set_title("90% SPS region of an FIR model", fontsize="medium")
right.legend(frameon=False)
figure.savefig("grid_misses.png", dpi=110)
