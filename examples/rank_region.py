"""Certify the region of a statistic of your own: SPS sums of residuals that tanh has limited."""

import matplotlib.pyplot as plt
import numpy as np

import setregions as sr

TRUTH = [0.7, 0.3]


def z(X, v, theta):
    return np.sum((X.T @ np.tanh(v)) ** 2)


rng = np.random.default_rng(0)
X = rng.normal(size=(30, 2))
y = X @ TRUTH + 0.2 * rng.standard_cauchy(size=30)

region = sr.RankRegion(sr.LinearRegression(X, y), z, h1=1, h2=18, m=20, rng=1)
paving = region.pave(gap=1e-2, box=[[-0.5, 2.0], [-1.0, 1.5]])
print(paving)

figure, ax = plt.subplots(figsize=(5, 4), layout="constrained")
paving.plot(ax)
ax.plot(*TRUTH, "*", markersize=10, mfc="white", mec="black")
figure.savefig("rank_region.png", dpi=110)
