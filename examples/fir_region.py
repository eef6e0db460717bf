"""Certify the SPS region of a simulated FIR system, and draw it with and without its boxes."""

import matplotlib.pyplot as plt
import numpy as np

import setregions as sr

rng = np.random.default_rng(3)
u = rng.normal(size=42)
y = np.convolve(u, [0.0, 0.7, 0.3])[:42] + rng.laplace(scale=0.1, size=42)

region = sr.SPS(sr.FIR(u, y, nb=2), confidence=0.9, rng=1)
coarse = region.pave(gap=0.1)
fine = coarse.refine(gap=1e-6)
print(fine)

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained", sharey=True)
coarse.plot(left, boxes=True)
fine.plot(right)
left.set_title(f"gap {coarse.gap:.1g}, with its boxes")
right.set_title(f"gap {fine.gap:.1g}")
figure.savefig("fir_region.png", dpi=110)
