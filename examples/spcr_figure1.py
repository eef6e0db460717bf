"""Redraw Figure 1 of Carè, Csáji, Campi and Weyer, with certified outlines.

The paper is "Finite-Sample System Identification: An Overview and a New Correlation Method". The
system and the settings are those of its section IV-D; the noise and the signs are drawn anew.
"""

import matplotlib.pyplot as plt
import numpy as np
import shapely
from scipy.signal import lfilter
from shapely.plotting import patch_from_polygon

import setregions as sr

A, B = 0.7, 1.0
SHADES = {50: "#deebf7", 200: "#9ecae1", 400: "#4292c6"}

rng = np.random.default_rng(0)
u = lfilter([1.0], [1.0, -0.5], rng.normal(size=max(SHADES)))
noise = rng.laplace(scale=np.sqrt(0.5), size=max(SHADES))
y = lfilter([1.0], [1.0, -A], B * u + 0.5 * u * noise + noise)

plt.rcParams.update({"font.family": "STIXGeneral", "mathtext.fontset": "stix", "pdf.fonttype": 42})
figure, ax = plt.subplots(figsize=(4.5, 3.6), layout="constrained")
for n, shade in SHADES.items():
    model = sr.ARX(u[:n], y[:n], na=1, nb=1, nk=0, initial="zero")
    paving = sr.SPCR(model, confidence=0.95, k=2, l=2, m=100, rng=1).pave(gap=1e-3)
    print(paving, end="\n\n")
    # At this gap the inner outline is hidden under the line that draws the outer one.
    outer = shapely.MultiPolygon(list(shapely.get_parts(paving.outline().outer)))
    label = f"$n = {n}$" + ("" if paving.complete else " (part)")
    ax.add_patch(patch_from_polygon(outer, fc=shade, lw=0, label=label))
    ax.add_patch(patch_from_polygon(outer, fill=False, ec="#08306b", lw=0.6, zorder=2))
ax.plot(A, B, "*", markersize=9, mfc="white", mec="black", mew=0.7, label="true parameter")
ax.set(xlabel="$a$", ylabel="$b$")
ax.tick_params(direction="in", top=True, right=True)
figure.legend(loc="outside upper center", ncols=4, frameon=False, handlelength=1, columnspacing=1)
figure.savefig("spcr_figure1.pdf")
figure.savefig("spcr_figure1.png", dpi=150)
