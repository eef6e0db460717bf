"""From moments to a quadratic model of Z over a box: a squared projection, or an inner product.

With g = Ψᵀv and Q = ΨᵀΨ, for any λ the squared projection of v on Ψ is

    Z = (2λᵀg − λᵀQλ) + ‖projection of v − Ψλ on Ψ‖².

Taking λ as the first-order expansion of Q⁻¹g makes the first part a polynomial, and the second of
fourth order. No interval matrix is inverted: a bound on Ψ's least singular value is enough.
"""

import math
from typing import NamedTuple

import numpy as np

from setregions.arithmetic.arrays import Bools, Floats, Ints
from setregions.arithmetic.compiled import announced, kernel
from setregions.arithmetic.monomials import Monomials
from setregions.arithmetic.rounding import SAFETY, TINY, gamma
from setregions.enclosures.moments import Moments

# The columns of `bounds`: Z lies within the quadratic + [BELOW, ABOVE], and within [LEAST, MOST].
# STRAIN is 1 where the signals change too much over the box, and 0 where Z only bends too much.
BELOW, ABOVE, LEAST, MOST, STRAIN = range(5)
_LEADING = 15  # coefficients whose directions are taken into account


class Models(NamedTuple):
    """For each member of a batch, a quadratic in ξ and its bounds."""

    quadratics: Floats
    bounds: Floats


def projections(moments: Moments, monomials: Monomials, enough: Floats) -> Models:
    """Model the squared projection of the last signal on the others.

    Where a quick bound shows that it stays below `enough`, the model says no more than that.
    """
    p, d = len(moments.starts) - 2, monomials.d
    degree = _degree(moments, monomials)
    width, widest = monomials.count(degree), monomials.count(degree + 2)
    models = _empty(moments, monomials)
    # A term passes through the sums of a moment's coefficient, two products with λ and their sums
    # over signals and variables, two whitenings, and a sum over the monomials.
    rounding = moments.rounding + gamma(width + widest + 4 * (p + d) + p * p + 16)
    space = (
        np.empty((p + 1, p + 1, width)),
        np.empty((p, p)),
        np.empty((d + 1, p)),
        np.empty((p, monomials.count(degree + 1))),
        np.empty((2, widest)),
        np.empty((p, widest)),
        np.empty(p + 1),
        np.empty((2, p, p)),
    )
    _project(
        *moments[:4], enough, rounding, monomials.product, monomials.is_square, *space, *models
    )
    return models


def inner_products(moments: Moments, monomials: Monomials) -> Models:
    """Model the inner product of two signals."""
    models = _empty(moments, monomials)
    width = monomials.count(_degree(moments, monomials))
    space = np.empty((2, 2, width))
    _correlate(*moments[:2], monomials.product, monomials.is_square, space, *models)
    (a, b), (e, f) = (
        np.add.reduceat(moments.lengths, moments.starts[:-1], axis=1).T,
        moments.errors.T,
    )
    error = (a * f + e * (b + f) + (moments.rounding + gamma(2 * width + 4)) * a * b) * SAFETY
    models.bounds[:, BELOW] -= error
    models.bounds[:, ABOVE] += error
    models.bounds[:, LEAST], models.bounds[:, MOST] = -np.inf, np.inf
    return models


def _degree(moments: Moments, monomials: Monomials) -> int:
    """A degree that holds all products of two signals."""
    return 2 * max(int(monomials.degrees[np.diff(moments.starts).max() - 1]), 1)


def _empty(moments: Moments, monomials: Monomials) -> Models:
    count = len(moments.grams)
    return Models(np.zeros((count, monomials.count(2))), np.zeros((count, 5)))


@kernel
def _gather(gram: Floats, starts: Ints, product: Ints, moment: Floats) -> None:
    """Fill moment[j, k] with the polynomial that is the inner product of signals j and k."""
    for j in range(len(moment)):
        for k in range(j + 1):
            for c in range(moment.shape[2]):
                moment[j, k, c] = 0.0
            for a in range(starts[j + 1] - starts[j]):
                for b in range(starts[k + 1] - starts[k]):
                    moment[j, k, product[a, b]] += gram[starts[j] + a, starts[k] + b]
            for c in range(moment.shape[2]):
                moment[k, j, c] = moment[j, k, c]


@kernel
def _range(polynomial: Floats, first: int, stop: int, is_square: Bools) -> tuple[float, float]:
    """Bound the terms from `first` up to `stop`, for |ξ| ≤ 1. NaN carries through."""
    low = high = 0.0
    for c in range(first, stop):
        x = polynomial[c]
        size, square = abs(x), 0.5 * is_square[c]
        low += square * (x + size) - size if c else x
        high += square * (x - size) + size if c else x
    return low, high


@kernel
def _correlate(
    grams: Floats,
    starts: Ints,
    product: Ints,
    is_square: Bools,
    moment: Floats,
    quadratics: Floats,
    bounds: Floats,
) -> None:
    kept = quadratics.shape[1]
    for k in range(len(grams)):
        _gather(grams[k], starts, product, moment)
        for c in range(kept):
            quadratics[k, c] = moment[1, 0, c]
        bounds[k, BELOW], bounds[k, ABOVE] = _range(moment[1, 0], kept, moment.shape[2], is_square)


@kernel
def _whitener(gram: Floats, starts: Ints, slopes: int, factor: Floats, whitener: Floats) -> None:
    """Propose a lower triangular W with W·Q·Wᵀ near I. Dependent columns get a row of zeros.

    Q is taken at the centre, plus some of its growth over the box, which tames λ where Q is nearly
    singular.
    """
    for j in range(len(whitener)):
        for k in range(j + 1):
            whitener[j, k] = gram[starts[j], starts[k]]
            for c in range(1, min(slopes, starts[j + 1] - starts[j], starts[k + 1] - starts[k])):
                whitener[j, k] += 0.3 * gram[starts[j] + c, starts[k] + c]
        rest = whitener[j, j]
        for k in range(j):
            factor[j, k] = 0.0
            for i in range(k + 1):
                factor[j, k] += whitener[k, i] * whitener[j, i]
            rest -= factor[j, k] ** 2
        scale = 1.0 / math.sqrt(rest) if rest > 2.0**-48 * whitener[j, j] else 0.0
        for i in range(j):
            total = 0.0
            for k in range(i, j):
                total += factor[j, k] * whitener[k, i]
            whitener[j, i] = -scale * total
        whitener[j, j] = scale


@kernel
def _multipliers(moment: Floats, whitener: Floats, rest: Floats, multipliers: Floats) -> None:
    """Propose λ: row 0 is its value at the centre, and the others are its slopes."""
    p = len(whitener)
    for k in range(len(multipliers)):
        for j in range(p):
            rest[j], multipliers[k, j] = moment[j, p, k], 0.0
            if k:
                for i in range(p):
                    rest[j] -= moment[j, i, k] * multipliers[0, i]
        for j in range(p):
            total = 0.0
            for i in range(j + 1):
                total += whitener[j, i] * rest[i]
            for i in range(j + 1):
                multipliers[k, i] += whitener[j, i] * total


@kernel
def _least_singular(
    gram: Floats, starts: Ints, whitener: Floats, is_square: Bools, space: Floats
) -> tuple[float, float]:
    """Return a, b with (Ψ₀Wᵀx)ᵀ(ΨWᵀx) ≥ a and ‖Ψ₀Wᵀx‖² ≤ b for unit x, rounding aside.

    Here Ψ is the polynomial and Ψ₀ its value at the centre.
    """
    p, widest, least, largest = len(whitener), 0, 0.0, 0.0
    half, whole = space[0], space[1]
    for j in range(p):
        widest = max(widest, starts[j + 1] - starts[j])
    for c in range(widest):
        for j in range(p):
            for k in range(p):
                total = 0.0
                if c < starts[k + 1] - starts[k]:
                    for i in range(j + 1):
                        total += whitener[j, i] * gram[starts[k] + c, starts[i]]
                half[j, k] = total
            for k in range(p):
                total = 0.0
                for i in range(k + 1):
                    total += half[j, i] * whitener[k, i]
                whole[j, k] = total
        # The symmetric part is mean·I + S, and ‖S‖⁴ ≤ the sum of the squared entries of S².
        mean = fourth = 0.0
        for j in range(p):
            mean += whole[j, j] / p
        for j in range(p):
            for k in range(p):
                half[j, k] = 0.5 * (whole[j, k] + whole[k, j]) - (mean if j == k else 0.0)
        for j in range(p):
            for k in range(j + 1):
                total = 0.0
                for i in range(p):
                    total += half[j, i] * half[k, i]
                fourth += total * total * (2.0 if k < j else 1.0)
        norm = math.sqrt(math.sqrt(fourth)) * SAFETY + 2.0**-200  # the last term covers underflow
        if c == 0:
            least, largest = mean - norm, mean + norm
        else:
            loss = norm - mean if is_square[c] else norm + abs(mean)
            least -= 0.0 if loss < 0.0 else loss
    return least, largest


@kernel
def _whitened_length(whitener: Floats, polynomials: Floats, stop: int, rows: Floats) -> float:
    """Bound the length of W times a vector of polynomials, for |ξ| ≤ 1. `rows` is work space."""
    p, lead = len(whitener), min(stop, _LEADING)
    rest = cross = 0.0
    for j in range(p):
        for c in range(stop):
            rows[j, c] = 0.0
        for i in range(j + 1):
            weight = whitener[j, i]
            for c in range(stop):
                rows[j, c] += weight * polynomials[i, c]
        total = 0.0
        for c in range(lead, stop):
            total += abs(rows[j, c])
        rest += total * total
    # The leading coefficients are vectors a, with ‖Σ ±a‖² ≤ Σ |aᵀa′|. Rounding adds p·lead
    # roundings of Σ ‖a‖², which is part of that sum, and so is within SAFETY.
    for a in range(lead):
        for b in range(a + 1):
            total = 0.0
            for j in range(p):
                total += rows[j, a] * rows[j, b]
            cross += abs(total) * (2.0 if b < a else 1.0)
    return (math.sqrt(cross) + math.sqrt(rest)) * SAFETY + TINY


@kernel
def _spread(whitener: Floats, lengths: Floats) -> float:
    """Bound ‖A·Wᵀ‖, given the lengths of A's columns."""
    square = 0.0
    for j in range(len(whitener)):
        total = 0.0
        for i in range(j + 1):
            total += abs(whitener[j, i]) * lengths[i]
        square += total * total
    return math.sqrt(square) + TINY


@announced
@kernel
def _project(
    grams: Floats,
    starts: Ints,
    errors: Floats,
    lengths: Floats,
    enough: Floats,
    rounding: float,
    product: Ints,
    is_square: Bools,
    moment: Floats,
    whitener: Floats,
    multipliers: Floats,
    leftover: Floats,
    polynomials: Floats,
    vectors: Floats,
    sizes: Floats,
    matrices: Floats,
    quadratics: Floats,
    bounds: Floats,
) -> None:
    """A sum over the moments errs by `rounding` times the same sum over the signals' sizes."""
    p, width, wider = len(whitener), moment.shape[2], leftover.shape[1]
    value, row = polynomials[0], polynomials[1]
    for m in range(len(grams)):
        _gather(grams[m], starts, product, moment)
        _whitener(grams[m], starts, len(multipliers), matrices[0], whitener)
        for j in range(p + 1):
            sizes[j] = 0.0
            for a in range(starts[j], starts[j + 1]):
                sizes[j] += lengths[m, a]
        target, target_error = sizes[p], errors[m, p]

        # singular bounds the least singular value of ΨWᵀ from below, so Z ≤ ‖W·g‖²/singular².
        spread, blur = _spread(whitener, sizes), _spread(whitener, errors[m])
        least, largest = _least_singular(grams[m], starts, whitener, is_square, matrices)
        doubt = 2.0 * rounding * p * spread * spread
        singular = (least - doubt) / math.sqrt(largest + doubt) / SAFETY - blur * SAFETY
        whole = _whitened_length(whitener, moment[p], width, vectors) + blur * target
        whole = (whole + rounding * spread * target) / singular + target_error
        bounds[m, MOST] = whole * whole * SAFETY if singular > 0.0 else math.inf
        if bounds[m, MOST] < enough[m]:
            bounds[m, ABOVE] = bounds[m, MOST]
            continue

        _multipliers(moment, whitener, matrices[0, 0], multipliers)
        # leftover = g − Qλ, and value = λᵀ(g + leftover) = 2λᵀg − λᵀQλ.
        for j in range(p):
            for c in range(wider):
                leftover[j, c] = moment[j, p, c] if c < width else 0.0
            for k in range(len(multipliers)):
                for c in range(width):
                    row[c] = 0.0
                for i in range(p):
                    weight = multipliers[k, i]
                    for c in range(width):
                        row[c] += weight * moment[j, i, c]
                for c in range(width):
                    leftover[j, product[k, c]] -= row[c]
        for c in range(len(value)):
            value[c] = 0.0
        for k in range(len(multipliers)):
            for c in range(wider):
                row[c] = 0.0
            for j in range(p):
                weight = multipliers[k, j]
                for c in range(wider):
                    row[c] += weight * leftover[j, c]
                for c in range(width):
                    row[c] += weight * moment[j, p, c]
            for c in range(wider):
                value[product[k, c]] += row[c]

        # Bounds on lengths: fitted of Ψλ, and missed of the remainders' part of it.
        fitted = missed = fitted_0 = missed_0 = 0.0
        for j in range(p):
            for k in range(len(multipliers)):
                fitted += abs(multipliers[k, j]) * sizes[j]
                missed += abs(multipliers[k, j]) * errors[m, j]
            fitted_0 += abs(multipliers[0, j]) * sizes[j]
            missed_0 += abs(multipliers[0, j]) * errors[m, j]
        noise = rounding * fitted * (2.0 * target + fitted)
        kept = quadratics.shape[1]
        below, above = _range(value, kept, len(value), is_square)
        # ‖v − Ψλ‖² = ‖v‖² − value, for the polynomials.
        most = _range(moment[p, p], 0, width, is_square)[1] + rounding * target * target
        unexplained = math.sqrt(most - below - _range(value, 0, kept, is_square)[0] + 2.0 * noise)
        error = noise + missed * (2.0 * unexplained + missed)
        error += 2.0 * target_error * (fitted + missed)

        last = math.inf  # bounds the length of the projection of v − Ψλ
        if singular > 0.0:
            last = _whitened_length(whitener, leftover, wider, vectors) + blur * unexplained
            last = (last + rounding * spread * (target + fitted)) / singular + target_error + missed
        for c in range(kept):
            quadratics[m, c] = value[c]
        bounds[m, BELOW] = below - error * SAFETY
        bounds[m, ABOVE] = above + (error + last * last) * SAFETY
        bounds[m, STRAIN] = not (singular > 0.5 and 2.0 * error < above - below + last * last)

        # Z is at least the squared projection on the one signal Ψλ₀, which suits large boxes.
        for c in range(width):
            row[c] = value[c] = 0.0
        for j in range(p):
            for c in range(width):
                row[c] += multipliers[0, j] * moment[j, p, c]
            for i in range(j + 1):
                weight = multipliers[0, j] * multipliers[0, i] * (2.0 if i < j else 1.0)
                for c in range(width):
                    value[c] += weight * moment[j, i, c]
        length = (
            math.sqrt(_range(value, 0, width, is_square)[1] + rounding * fitted_0**2) + missed_0
        )
        lost = (rounding * fitted_0 + missed_0) * target + length * target_error
        along = _range(row, 0, width, is_square)[0] - lost * SAFETY
        bounds[m, LEAST] = (along / (length + TINY)) ** 2 / SAFETY if along > 0.0 else 0.0
