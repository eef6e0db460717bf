"""A quadratic model, over a box, of the squared projection of one signal on others.

With g = Ψᵀv and Q = ΨᵀΨ, for any λ the squared projection of v on Ψ is

    Z = (2λᵀg − λᵀQλ) + ‖projection of v − Ψλ on Ψ‖².

Taking λ as the first-order expansion of Q⁻¹g makes the first part a polynomial, and the second of
fourth order. No interval matrix is inverted: a bound on Ψ's least singular value is enough.
"""

import math

from setregions.arithmetic.monomials import Monomials
from setregions.arithmetic.rounding import SAFETY, TINY, gamma
from setregions.enclosures.taylor.polynomials import term_range
from setregions.runtime.arrays import Bools, Ints
from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.compiler.lanes import Lanes, every, where

# The rows of `bounds`: Z lies within the quadratic + [BELOW, ABOVE], and within [LEAST, MOST].
# VARIATION is 1 where the signals vary too much over the box, and 0 where only Z's curvature hurts.
# MIDDLE is about Z at the centre.
BELOW, ABOVE, LEAST, MOST, VARIATION, MIDDLE, BOUNDS = range(7)
_LEADING = 15  # coefficients whose directions are taken into account


def needs(p: int, terms: Monomials, degree: int) -> tuple[float, list[tuple[int, ...]]]:
    """What `project` adds to the rounding, and the shapes of its work space.

    There are p columns, and moments of this degree.
    """
    d, widest = terms.d, terms.count(degree + 2)
    # A term passes through the sums of a moment's coefficient, two products with λ and their sums
    # over signals and variables, two whitenings, and a sum over the monomials.
    rounding = gamma(terms.count(degree) + widest + 4 * (p + d) + p * p + 16)
    leftover = p, terms.count(degree + 1)
    return rounding, [(5, p, p), (d + 1, p), leftover, (2, widest), (p, widest)]


@kernel
def _whitener(moment: Lanes, d: int, product: Ints, factor: Lanes, whitener: Lanes) -> None:
    """Propose a lower triangular W with W·Q·Wᵀ near I. Dependent columns get a row of zeros.

    Q is taken at the centre, plus some of its growth over the box, which tames λ where Q is nearly
    singular.
    """
    for j in range(len(whitener)):
        for k in range(j + 1):
            whitener[j, k] = moment[j, k, 0]
            for c in range(1, 1 + d):
                whitener[j, k] += 0.3 * moment[j, k, product[c, c]]
        rest = whitener[j, j]
        for k in range(j):
            factor[j, k] = 0.0
            for i in range(k + 1):
                factor[j, k] += whitener[k, i] * whitener[j, i]
            rest -= factor[j, k] * factor[j, k]
        scale = where(rest > 2.0**-48 * whitener[j, j], 1.0 / math.sqrt(rest), 0.0)
        for i in range(j):
            total = 0.0
            for k in range(i, j):
                total += factor[j, k] * whitener[k, i]
            whitener[j, i] = -scale * total
        whitener[j, j] = scale


@kernel
def _multipliers(moment: Lanes, whitener: Lanes, rest: Lanes, multipliers: Lanes) -> None:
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
def _add_square(matrix: Lanes, weight: Lanes, out: Lanes) -> None:
    """Add a multiple of a symmetric matrix's square to the lower triangle of `out`."""
    for j in range(len(matrix)):
        for k in range(j + 1):
            total = 0.0
            for i in range(len(matrix)):
                total += matrix[j, i] * matrix[k, i]
            out[j, k] += weight * total


@kernel
def _spectrum(matrix: Lanes, square: Lanes) -> tuple[Lanes, Lanes]:
    """Bound the eigenvalues, given the lower triangle, which is overwritten.

    The matrix is mean·I + S, and ‖S‖⁴ ≤ the sum of the squared entries of S².
    """
    mean = fourth = 0.0
    for j in range(len(matrix)):
        mean += matrix[j, j] / float(len(matrix))
    for j in range(len(matrix)):
        for k in range(j + 1):
            matrix[k, j], square[j, k] = matrix[j, k], 0.0
        matrix[j, j] -= mean
    _add_square(matrix, 1.0, square)
    for j in range(len(matrix)):
        for k in range(j + 1):
            fourth += square[j, k] * square[j, k] * (2.0 if k < j else 1.0)
    norm = math.sqrt(math.sqrt(fourth)) * SAFETY + 2.0**-200  # the last term covers underflow
    return mean - norm, mean + norm


@kernel
def _eigenvalues(
    matrices: Lanes, whitener: Lanes, is_square: Bools, space: Lanes
) -> tuple[Lanes, Lanes]:
    """For a matrix of polynomials M, and unit x, return a ≤ xᵀW·M·Wᵀx, and b ≥ that at the centre.

    With ξ² = ½ ± ½, the symmetric part is A + Σ t·E for some |t| ≤ 1. As ±2E ⪯ E²/τ + τ for every
    τ > 0, that sum's norm is at most √(‖Σ E²/τ‖·Σ τ). The rounding of the products is left out.
    """
    p, total_weight, least, largest = len(whitener), 0.0, 0.0, 0.0
    half, whole, middle, squares = space[0], space[1], space[3], space[4]
    for j in range(p):
        for k in range(p):
            middle[j, k] = squares[j, k] = 0.0
    for c in range(matrices.shape[2]):
        for j in range(p):
            for k in range(p):
                total = 0.0
                for i in range(j + 1):
                    total += whitener[j, i] * matrices[i, k, c]
                half[j, k] = total
            for k in range(p):
                total = 0.0
                for i in range(k + 1):
                    total += half[j, i] * whitener[k, i]
                whole[j, k] = total
        size, share = 0.0, 0.25 if c and is_square[c] else 0.5
        for j in range(p):
            for k in range(p):
                half[j, k] = share * (whole[j, k] + whole[k, j])
                middle[j, k] += half[j, k] * (1.0 * is_square[c])
                size += half[j, k] * half[j, k]
        if c:
            weight = math.sqrt(size) + 2.0**-200
            total_weight += weight
            _add_square(half, 1.0 / weight, squares)
        else:
            least, largest = _spectrum(half, whole)
    if matrices.shape[2] > 1:  # SAFETY covers the rounding of the squares, whose trace bounds it
        swing = math.sqrt(_spectrum(squares, whole)[1] * total_weight) * SAFETY
        least = _spectrum(middle, whole)[0] - swing
    return least, largest


@kernel
def _whitened_norm(whitener: Lanes, bounds: Lanes, space: Lanes) -> Lanes:
    """Bound ‖W·E·Wᵀ‖ by its largest row sum, for a symmetric E with |E| ≤ bounds."""
    p, largest = len(whitener), 0.0
    sums, images = space[0, 0], space[1, 0]
    for k in range(p):
        sums[k] = 0.0
        for j in range(k, p):
            sums[k] += abs(whitener[j, k])
    for j in range(p):
        images[j] = total = 0.0
        for k in range(p):
            images[j] += bounds[j, k] * sums[k]
        for i in range(j + 1):
            total += abs(whitener[j, i]) * images[i]
        largest = where(total < largest, largest, total + 0.0 * largest)  # which keeps a NaN
    return largest * SAFETY


@kernel
def _whitened_length(whitener: Lanes, polynomials: Lanes, stop: int, rows: Lanes) -> Lanes:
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
def _spread(whitener: Lanes, lengths: Lanes) -> Lanes:
    """Bound ‖A·Wᵀ‖, given the lengths of A's columns."""
    square = 0.0
    for j in range(len(whitener)):
        total = 0.0
        for i in range(j + 1):
            total += abs(whitener[j, i]) * lengths[i]
        square += total * total
    return math.sqrt(square) + TINY


@kernel
def project(
    signals: tuple[Lanes, Lanes, Lanes, Lanes, Lanes],
    has_cross: bool,
    enough: Lanes,
    rounding: float,
    terms: tuple[Ints, Ints, Bools, Bools],
    space: tuple[Lanes, Lanes, Lanes, Lanes, Lanes],
    quadratic: Lanes,
    bounds: Lanes,
) -> None:
    """Model the squared projection of the last signal on the others.

    `moment` holds the inner products of the signals' polynomials, short of terms that `dropped`
    bounds. A sum over them errs by `rounding` times the same sum over the signals' `sizes`. `cross`
    is Ψ₀ᵀΨ, with Ψ₀ the polynomial's value at the centre; or `moment` again, unless `has_cross`.
    Where a quick bound shows that Z stays below `enough`, the model says no more than that.
    """
    (moment, cross, dropped, sizes, errors), (product, _, is_square, _) = signals, terms
    matrices, multipliers, leftover, polynomials, vectors = space
    whitener, value, row = matrices[2], polynomials[0], polynomials[1]
    p, width, wider = len(whitener), moment.shape[2], leftover.shape[1]
    _whitener(moment, len(multipliers) - 1, product, matrices[0], whitener)
    target, target_error = sizes[p], errors[p]
    _, most = term_range(moment[p, p], 0, width, is_square)
    most += rounding * target * target + dropped[p, p]  # bounds ‖v‖², for the polynomial
    longest = math.sqrt(most) * SAFETY + TINY

    # singular bounds the least singular value of ΨWᵀ from below, so Z ≤ ‖W·g‖²/singular².
    spread, remainder = _spread(whitener, sizes), _spread(whitener, errors)
    least, largest = _eigenvalues(cross, whitener, is_square, matrices)
    # Rounding moves both bounds by gram_error; the remainders move a singular value by their norm.
    gram_error = 2.0 * rounding * p * spread * spread
    if has_cross:
        singular = (least - gram_error) / math.sqrt(largest + gram_error)
    else:
        singular = math.sqrt(least - gram_error - _whitened_norm(whitener, dropped, matrices))
    singular = singular / SAFETY - remainder * SAFETY
    whole = _whitened_length(whitener, moment[p], width, vectors) + remainder * longest
    whole += _spread(whitener, dropped[p])
    whole = (whole + rounding * spread * target) / singular + target_error
    ceiling = where(singular > 0.0, whole * whole * SAFETY, math.inf)
    small = ceiling < enough
    for c in range(len(quadratic)):
        quadratic[c] = 0.0
    bounds[BELOW] = bounds[LEAST] = bounds[VARIATION] = bounds[MIDDLE] = 0.0
    bounds[ABOVE] = bounds[MOST] = ceiling
    if every(small):
        return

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
    reach, short = matrices[0, 0], matrices[1, 0]
    for j in range(p):
        reach[j] = 0.0
        for k in range(len(multipliers)):
            reach[j] += abs(multipliers[k, j])
        fitted += reach[j] * sizes[j]
        missed += reach[j] * errors[j]
        fitted_0 += abs(multipliers[0, j]) * sizes[j]
        missed_0 += abs(multipliers[0, j]) * errors[j]
    # The dropped terms' part of each entry of `leftover`, of λᵀg, and of λᵀ(g + Qλ).
    short_along = short_both = 0.0
    for j in range(p):
        short[j] = dropped[p, j]
        for k in range(p):
            short[j] += dropped[j, k] * reach[k]
        short_along += reach[j] * dropped[p, j]
        short_both += reach[j] * short[j]
    # The absolute terms of 2λᵀg − λᵀQλ add up to at most fitted·(2·target + fitted).
    value_error = rounding * fitted * (2.0 * target + fitted) + short_along + short_both
    kept = len(quadratic)
    below, above = term_range(value, kept, len(value), is_square)
    # ‖v − Ψλ‖² = ‖v‖² − value, for the polynomials.
    least_value, _ = term_range(value, 0, kept, is_square)
    unexplained = math.sqrt(most - below - least_value + 2.0 * value_error)

    # `last` bounds the projection of v − Ψλ, as ‖W·leftover‖/singular plus the remainders.
    last = _whitened_length(whitener, leftover, wider, vectors) + remainder * unexplained
    last += _spread(whitener, short)
    last = (last + rounding * spread * (target + fitted)) / singular + target_error + missed
    last = where(singular > 0.0, last, math.inf)
    # Ψλ is also the projection of v less that of v − Ψλ.
    explained = where(abs(whole) + last < fitted + missed, abs(whole) + last, fitted + missed)
    # value = ‖v‖² − ‖v − Ψλ‖², so by Cauchy–Schwarz the remainders of Ψ and of v move it by:
    error = value_error + missed * (2.0 * unexplained + missed) + 2.0 * target_error * explained
    for c in range(kept):
        quadratic[c] = where(small, 0.0, value[c])
    bounds[BELOW] = where(small, 0.0, below - error * SAFETY)
    bounds[ABOVE] = where(small, ceiling, above + (error + last * last) * SAFETY)
    is_tight = (singular > 0.5) & (2.0 * error < above - below + last * last)
    bounds[VARIATION], bounds[MIDDLE] = where(small, 0.0, where(is_tight, 0.0, 1.0)), quadratic[0]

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
    # That is (vᵀΨλ₀)²/‖Ψλ₀‖². Rounding and remainders add to the length, and take from the product.
    along, _ = term_range(row, 0, width, is_square)
    _, square = term_range(value, 0, width, is_square)
    length = math.sqrt(square + rounding * fitted_0 * fitted_0 + short_both) + missed_0
    lost = rounding * fitted_0 * target + missed_0 * longest + length * target_error + short_along
    along -= lost * SAFETY
    floor = along / (length + TINY)
    floor = where(along > 0.0, floor * floor / SAFETY, 0.0)
    # The model's lower side holds whatever Ψ's rank; value_error covers the sum of its terms.
    modelled = (least_value + bounds[BELOW] - value_error) / SAFETY
    bounds[LEAST] = where(small, 0.0, where(modelled > floor, modelled, floor))
