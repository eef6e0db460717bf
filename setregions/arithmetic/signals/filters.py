"""Kernels behind Taylor models of signals: products, convolutions and recursions.

A model is an array [box, monomial, sample]. `product` is the table of `Monomials`, and `which`
names the row of the second operand that goes with each row of the first.
"""

import math
from typing import Any

from setregions.arithmetic.rounding import EPS, TINY, length_up
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.compiler.lanes import (
    WIDTH,
    as_lanes,
    choose,
    lane_sum,
    pick,
    place,
    stretch,
)

_FEW_ROWS = 4  # which are filtered faster one by one than in lanes
_FADED = 2.0**-200


@kernel
def expand(
    value: Floats, errors: Floats, centres: Floats, half: Floats, out: Floats, error: Floats
) -> None:
    """Fill `out` with the model of an affine signal on each box, and `error` with its error."""
    for k in range(len(out)):
        middle, error[k] = out[k, 0], errors[0]
        for t in range(len(middle)):
            middle[t] = value[0, t]
        for j in range(centres.shape[1]):
            row, slope, centre, radius = value[1 + j], out[k, 1 + j], centres[k, j], half[k, j]
            for t in range(len(row)):
                middle[t] += centre * row[t]
                slope[t] = radius * row[t]
            error[k] += (abs(centre) + radius) * errors[1 + j]


@kernel
def add_lengths(a: Floats, sums: Floats) -> None:
    """Bound the length of each coefficient, and add those of each model."""
    count, terms, n = a.shape
    for k in range(count):
        sums[k] = 0.0
        for i in range(terms):
            squares = 0.0
            for t in range(0, n, WIDTH):
                x = stretch(a, (k * terms + i) * n + t, n - t)
                squares += x * x
            sums[k] += length_up(lane_sum(squares), n)


@kernel
def add(short: Floats, short_rows: Ints, long: Floats, long_rows: Ints, out: Floats) -> None:
    for k in range(len(out)):
        for i in range(out.shape[1]):
            y, z = long[long_rows[k], i], out[k, i]
            for t in range(len(z)):
                z[t] = y[t]
            if i < short.shape[1]:
                x = short[short_rows[k], i]
                for t in range(len(z)):
                    z[t] += x[t]


@kernel
def flip(a: Floats, which: Ints, signs: Ints, out: Floats) -> None:
    """Multiply by 0, ±1 or ±2, which is exact."""
    for k in range(len(out)):
        for i in range(out.shape[1]):
            x, y, z = a[which[k], i], signs[k], out[k, i]
            for t in range(len(z)):
                z[t] = x[t] * y[t]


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
def inverse_gains(
    taps: Floats, errors: Floats, space: Floats, weights: Floats, out: Floats
) -> None:
    """For each box, fill weights ≥ 1, and out = (gain, drift) for the filter 1/A, A = taps(ξ).

    In the norm ‖weights∘x‖, with weights[t] = ρ^(n−1−t), the ℓ1 norm of a filter's taps times ρ^−t
    bounds its gain. Taking ρ near the growth rate keeps that small even where 1/A is unstable. With
    h the computed response of the centre's filter, A·h = 1 − E, and so 1/A = h/(1 − E). `drift`
    bounds the gain of h·(A − A_centre)/(1 − E), and `gain` that of 1/A; both are infinite if ‖E‖ ≥
    1. Once `order` values in a row have faded, h is taken as 0.
    """
    n, order = space.shape[1], taps.shape[2] - 1
    response, moved = space[0], space[1]
    for box in range(len(taps)):
        length = faded = 0
        while length < n and faded < 2 * order + 1:
            value = 0.0 if length else 1.0
            for lag in range(min(order, length) if faded < order else 0, 0, -1):
                value -= taps[box, 0, lag] * response[length - lag]
            response[length], faded = value, faded + 1 if abs(value) < _FADED else 0
            length += 1
        peak = 1.0
        for t in range(max(length - order, 0), length):
            peak = max(peak, abs(response[t]))
        rate, weight = max(peak ** (1.0 / n), 1.0), 1.0  # any rate from 1 up is sound
        for t in range(n - 1, -1, -1):
            weights[box, t] = weight
            weight *= rate
        size = drift = centre_size = 0.0
        for t in range(length):
            size += abs(response[t]) * weights[box, t]
        for k in range(1, taps.shape[1]):
            for t in range(length):
                moved[t] = 0.0
            _add_filtered(moved[:length], response, taps[box, k], 1.0)
            for t in range(length):
                drift += abs(moved[t]) * weights[box, t]
        for k in range(taps.shape[1]):
            for lag in range(order + 1):
                centre_size += abs(taps[box, k, lag])
        # The sums and the weights err by a relative (k + 3)·n roundings. The two filters err by
        # order + 2 roundings of their absolute terms, and the taps by `errors` in ℓ1. Ending h adds
        # under order·_FADED·centre_size to ‖E‖, far less than the one rounding to spare.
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
    space: tuple[Any, ...],
    chosen: Ints,
    lengths: Floats,
) -> None:
    """Solve A·P = model in place, degree by degree; `counts` holds where each degree ends.

    Adds to `lengths` the summed weighted lengths of P's top degree, and of all of P.
    """
    count, terms, n = model.shape
    for start in range(0, count, WIDTH):  # few enough members to stay in the cache
        end, first = min(start + WIDTH, count), 0
        for stop in counts:
            waiting = 0
            for k in range(start, end):
                for i in range(first, stop):
                    chosen[0, waiting], chosen[1, waiting] = k * terms + i, which[k]
                    waiting += 1
                    if waiting == WIDTH or (k == end - 1 and i == stop - 1):
                        _recur(model, chosen[0][:waiting], taps, chosen[1][:waiting], space)
                        waiting = 0
            for k in range(start, end):
                rows, box = model[k], which[k]
                for i in range(first, stop):
                    squares = 0.0
                    for t in range(0, n, WIDTH):
                        x = stretch(rows, i * n + t, n - t) * stretch(weights, box * n + t, n - t)
                        squares += x * x
                    length = math.sqrt(lane_sum(squares)) + TINY
                    lengths[k, 0] += length if stop == terms else 0.0
                    lengths[k, 1] += length
                    for j in range(1, taps.shape[1] if stop < terms else 0):
                        _add_filtered(rows[product[j, i]], rows[i], taps[box, j], -1.0)
            first = stop


@kernel
def _recur(model: Floats, rows: Ints, taps: Floats, boxes: Ints, space: tuple[Any, ...]) -> None:
    """Filter up to WIDTH rows of samples, in place, each by 1/A at the centre of its box."""
    if len(rows) <= _FEW_ROWS and taps.shape[2] > 1:
        for k in range(len(rows)):
            _recur_alone(
                model[rows[k] // model.shape[1], rows[k] % model.shape[1]], taps[boxes[k], 0]
            )
        return
    own_taps, past = as_lanes(space)
    signals, filters = choose(rows, 0, model.shape[2]), choose(boxes, 0, taps[0].size)
    for lag in range(len(past)):
        own_taps[lag], past[lag] = pick(taps, filters, lag), 0.0
    for t in range(model.shape[2]):
        value = pick(model, signals, t)
        for lag in range(len(past) - 1, 0, -1):
            value -= own_taps[lag] * past[lag - 1]
            past[lag] = past[lag - 1]
        past[0] = value
        place(value, model, signals, t)


@kernel
def _recur_alone(signal: Floats, taps: Floats) -> None:
    """The same operations for one row."""
    last = 0.0
    for t in range(len(signal)):
        value = signal[t]
        for lag in range(min(len(taps) - 1, t), 1, -1):
            value -= taps[lag] * signal[t - lag]
        signal[t] = last = value - taps[1] * last
