"""Fit a decay with one outlier in two ways: an SPS region, and a bounded-error set."""

import matplotlib.pyplot as plt
import numpy as np

import setregions as sr

TRUTH, NAMES, BOUND = [2.0, 0.7], ["amplitude", "rate"], 0.1
BOX = [[1.5, 2.5], [0.4, 1.0]]


def decay(t, theta):
    return theta[0] * np.exp(-theta[1] * t)


rng = np.random.default_rng(0)
t = np.linspace(0.0, 4.0, 25)
y = decay(t, TRUTH) + rng.uniform(-BOUND, BOUND, size=25)
y[10] += 0.4


def errors(theta):
    return y - decay(t, theta)


model = sr.NonlinearRegression(decay, t, y, start=[1.0, 1.0], names=NAMES)
sps = sr.SPS(model, confidence=0.9, rng=1).pave(gap=1e-2, box=BOX)
strict = sr.Constraints(errors, -BOUND, BOUND, names=NAMES).pave(box=BOX)
relaxed = sr.Constraints(errors, -BOUND, BOUND, relax=1, names=NAMES).pave(box=BOX)
print(sps, strict, relaxed, sep="\n\n")  # the outlier leaves the strict set empty

figure, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained", sharex=True, sharey=True)
for ax, paving in zip(axes, (sps, relaxed), strict=True):
    paving.plot(ax)
    ax.plot(*TRUTH, "*", markersize=10, mfc="white", mec="black")
figure.savefig("nonlinear_decay.png", dpi=100)
