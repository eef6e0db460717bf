"""The uncertified grids that people use today, tuned in NumPy."""

import numpy as np

import setregions as sr
from setregions.arithmetic.arrays import Bools, Floats, Ints


def grid_points(box: Floats, points: int) -> Floats:
    axes = np.meshgrid(*(np.linspace(low, high, points) for low, high in box), indexing="ij")
    return np.stack(axes).reshape(len(box), -1).T


def linear_sps(X: Floats, y: Floats, signs: Ints, q: int, box: Floats, points: int) -> Bools:
    """Two parameters. Reduce the data to quadrics, then take one product per block of points."""
    terms = np.linalg.qr(X)[0][:, :, None] * np.c_[y, -X][:, None, :]
    sums = (signs @ terms.reshape(len(y), -1)).reshape(len(signs), 2, 3)
    forms = sums.transpose(0, 2, 1) @ sums
    j, k = np.triu_indices(3)
    coefficients = (forms[1:] - forms[0])[:, j, k] * np.where(j == k, 1.0, 2.0)
    a, b = grid_points(box, points).T
    monomials = np.stack([np.ones_like(a), a, b, a * a, a * b, b * b])
    counts = np.empty(len(a), np.uint8)
    for start in range(0, len(a), 1000):  # blocks that stay in the cache
        positive = coefficients @ monomials[:, start : start + 1000] > 0.0
        positive.view(np.uint8).sum(axis=0, dtype=np.uint8, out=counts[start : start + 1000])
    return counts >= q


def check(inside: Bools, region: sr.Region, box: Floats) -> None:
    """Make sure that a peer computes the same test."""
    points = grid_points(box, round(len(inside) ** (1 / len(box))))[::37]
    if np.mean(inside[::37] != region.contains(points)) > 0.001:
        raise RuntimeError("the grid disagrees with the region")
