"""Kernels behind Taylor models of signals: products, convolutions and recursions.

A model is an array [box, monomial, sample]. `product` is the table of `Monomials`, and `which`
names the row of the second operand that goes with each row of the first.
"""

import math

from setregions.arithmetic.arrays import Floats, Ints
from setregions.arithmetic.compiled import kernel
from setregions.arithmetic.rounding import EPS, TINY


@kernel
def multiply(a: Floats, b: Floats, which: Ints, product: Ints, out: Floats) -> None:
    """Add the product, sample by sample, to `out`, which has room for all of its monomials."""
    for k in range(len(a)):
        for i in range(a.shape[1]):
            for j in range(b.shape[1]):
                x, y, z = a[k, i], b[which[k], j], out[k, product[i, j]]
                for t in range(len(z)):
                    z[t] += x[t] * y[t]


@kernel
def convolve(a: Floats, taps: Floats, which: Ints, product: Ints, out: Floats) -> None:
    """Add the convolution to `out`, which has room for all of its monomials."""
    for k in range(len(a)):
        for i in range(a.shape[1]):
            for j in range(taps.shape[1]):
                _add_filtered(out[k, product[i, j]], a[k, i], taps[which[k], j], 1.0)


@kernel
def _add_filtered(out: Floats, signal: Floats, taps: Floats, sign: float) -> None:
    for lag in range(min(len(taps), len(out))):
        tap, later = sign * taps[lag], out[lag:]
        if tap != 0.0:
            for t in range(len(later)):
                later[t] += tap * signal[t]


@kernel
def _recur(signals: Floats, first: int, stop: int, taps: Floats) -> None:
    """Filter some rows by 1/taps, in place. They advance together, which hides the latency."""
    order, n = len(taps) - 1, signals.shape[1]
    for t in range(1, n):
        for lag in range(min(order, t), 0, -1):
            tap = taps[lag]
            for row in range(first, stop):
                signals[row, t] -= tap * signals[row, t - lag]


@kernel
def _weighted_length(signal: Floats, weights: Floats) -> float:
    even = odd = 0.0
    for t in range(0, len(signal) - 1, 2):
        even += (signal[t] * weights[t]) ** 2
        odd += (signal[t + 1] * weights[t + 1]) ** 2
    if len(signal) % 2:
        even += (signal[len(signal) - 1] * weights[len(signal) - 1]) ** 2
    return math.sqrt(even + odd) + TINY


@kernel
def inverse_gains(
    taps: Floats, errors: Floats, space: Floats, weights: Floats, out: Floats
) -> None:
    """For each box, fill weights ≥ 1, and out = (gain, drift) for the filter 1/A, A = taps(ξ).

    In the norm ‖weights∘x‖, with weights[t] = ρ^(n−1−t), the ℓ1 norm of a filter's taps times ρ^−t
    bounds its gain. Taking ρ near the growth rate keeps that small even where 1/A is unstable. With
    h the computed response of the centre's filter, A·h = 1 − E, and so 1/A = h/(1 − E). `drift`
    bounds the gain of h·(A − A_centre)/(1 − E), and `gain` that of 1/A; both are infinite if ‖E‖ ≥
    1.
    """
    n, order = space.shape[1], taps.shape[2] - 1
    response, moved = space[0], space[1]
    for box in range(len(taps)):
        for t in range(n):
            response[t] = 0.0
        response[0] = 1.0
        _recur(space, 0, 1, taps[box, 0])
        peak = 1.0
        for t in range(max(n - order, 0), n):
            peak = max(peak, abs(response[t]))
        rate = max(peak ** (1.0 / n), 1.0)  # any value from 1 up is sound
        weights[box, n - 1] = 1.0
        for t in range(n - 1, 0, -1):
            weights[box, t - 1] = weights[box, t] * rate
        size = drift = centre_size = 0.0
        for t in range(n):
            size += abs(response[t]) * weights[box, t]
        for k in range(1, taps.shape[1]):
            for t in range(n):
                moved[t] = 0.0
            _add_filtered(moved, response, taps[box, k], 1.0)
            for t in range(n):
                drift += abs(moved[t]) * weights[box, t]
        for k in range(taps.shape[1]):
            for lag in range(order + 1):
                centre_size += abs(taps[box, k, lag])
        # The sums and the weights err by a relative (k + 3)·n roundings. The two filters err by
        # order + 2 roundings of their absolute terms, and the taps by `errors` in ℓ1.
        scale = (1.0 + (taps.shape[1] + 3) * (n + 4) * EPS) / weights[box, 0]
        size *= scale
        drift = drift * scale + size * (errors[box] + (order + 3) * EPS * centre_size) + TINY
        usable = drift < 0.999 and weights[box, 0] < 2.0**400
        out[box, 0] = size / (1.0 - drift) if usable else math.inf
        out[box, 1] = drift / (1.0 - drift) if usable else math.inf


@kernel
def divide(
    model: Floats,
    taps: Floats,
    weights: Floats,
    which: Ints,
    product: Ints,
    counts: Ints,
    lengths: Floats,
) -> None:
    """Solve A·P = model in place, degree by degree; `counts` holds where each degree ends.

    Fills `lengths` with the summed weighted lengths of P's top degree, and of all of P.
    """
    for k in range(len(model)):
        box, first, rows = which[k], 0, model[k]
        top = total = 0.0
        for stop in counts:
            _recur(rows, first, stop, taps[box, 0])
            top = 0.0
            for i in range(first, stop):
                top += _weighted_length(rows[i], weights[box])
                if stop < len(rows):
                    for j in range(1, taps.shape[1]):
                        _add_filtered(rows[product[j, i]], rows[i], taps[box, j], -1.0)
            total += top
            first = stop
        lengths[k, 0], lengths[k, 1] = top, total
