"""Certify the SPS region of a simulated output-error system, and bound its DC gain."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import lfilter

import setregions as sr

B, F = 1.0, 0.7

rng = np.random.default_rng(0)
u = rng.normal(size=60)
y = lfilter([0.0, B], [1.0, -F], u) + rng.laplace(scale=0.3, size=60)

region = sr.SPS(sr.OutputError(u, y, nb=1, nf=1), confidence=0.9, rng=1)
paving = region.pave(gap=1e-2, box=[[0.5, 1.5], [0.4, 0.9]])
print(paving, end="\n\n")
print(sr.PlantSet(paving).dc_gain())

figure, ax = plt.subplots(figsize=(5, 4), layout="constrained")
paving.plot(ax)
ax.plot(B, F, "*", markersize=10, mfc="white", mec="black")  # the truth; 1 region in 10 misses it
figure.savefig("output_error.png", dpi=110)
