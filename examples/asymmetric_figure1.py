"""Redraw Figure 1 of Carè, Csáji and Campi: five certified 90% regions in asymmetric noise.

The system and the settings are those of the paper's section IV. The data and the signs are drawn
anew, from a seed that leaves 5 samples open, as in the paper.
"""

import matplotlib.pyplot as plt
import numpy as np
import shapely
from scipy.signal import lfilter
from shapely.plotting import patch_from_polygon

import setregions as sr

N, TRUTH, ETA, SEED = 50, (0.7, 0.3), 0.1, 0

rng = np.random.default_rng(1)
u = lfilter([1.0], [1.0, -0.75], rng.normal(size=N))
noise = rng.exponential(0.1 / np.sqrt(2.0), N) * np.where(rng.random(N) < (1 + ETA) / 2, 1, -1)
model = sr.FIR(u, lfilter([0.0, *TRUTH], [1.0], u) + noise, nb=2, initial="zero")

# With one seed the regions share their signs, so each robust region holds its plain one.
regions = {
    "robust LAD-SPS": sr.RobustLADSPS(model, 0.9, asymmetry=ETA, rng=SEED),
    "LAD-SPS": sr.LADSPS(model, 0.9, rng=SEED),
    "robust SPS": sr.RobustSPS(model, 0.9, asymmetry=ETA, rng=SEED),
    "SPS": sr.SPS(model, 0.9, rng=SEED),
    "asymptotic ellipsoid": sr.AsymptoticEllipsoid(model, 0.9),
}
styles = [
    {"fc": "#fee6ce", "ec": "#e6873c", "lw": 0.5},
    {"fc": "#fdae6b", "ec": "#a63603", "lw": 0.5},
    {"fill": False, "ec": "#08519c", "lw": 1.1, "ls": (0, (4, 1.5))},
    {"fill": False, "ec": "#08519c", "lw": 1.1},
    {"fill": False, "ec": "black", "lw": 1.1, "ls": (0, (1, 1.2))},
]

plt.rcParams.update({"font.family": "STIXGeneral", "mathtext.fontset": "stix", "pdf.fonttype": 42})
figure, ax = plt.subplots(figsize=(4.5, 4.0), layout="constrained")
for (name, region), style in zip(regions.items(), styles, strict=True):
    paving = region.pave(gap=1e-4)
    print(paving, end="\n\n")
    # At this gap the inner outline is hidden under the line that draws the outer one.
    outer = shapely.MultiPolygon(list(shapely.get_parts(paving.outline().outer)))
    label = name + ("" if paving.complete else " (part)")
    ax.add_patch(patch_from_polygon(outer, label=label, **style))
ax.plot(*TRUTH, "*", markersize=9, mfc="white", mec="black", mew=0.7, label="true parameter")
ax.set(xlabel="$b_1$", ylabel="$b_2$")
ax.tick_params(direction="in", top=True, right=True)
figure.legend(loc="outside upper center", ncols=3, frameon=False, handlelength=1.6, columnspacing=1)
figure.savefig("asymmetric_figure1.pdf")
figure.savefig("asymmetric_figure1.png", dpi=150)
