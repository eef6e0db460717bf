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

figure, axes = plt.subplots(1, 2, figsize=(8, 3.2), layout="constrained", sharex=True, sharey=True)
coarse.plot(axes[0], boxes=True).set_title(f"90% SPS region: gap {coarse.gap:.1g}, with its boxes")
fine.plot(axes[1]).set_title(f"refined to gap {fine.gap:.1g}")
for ax in axes:
    ax.get_legend().remove()
    ax.label_outer()
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
figure.savefig("fir_region.png", dpi=110)
