"""Moments as polynomials: moved to a box, gathered for each pair of signals, and bounded."""

import numpy as np

from setregions.arithmetic.rounding import SAFETY, TINY, gamma
from setregions.runtime.arrays import Bools, Ints
from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.compiler.lanes import Lanes, where


def shift_rounding(degree: int, widest: int) -> float:
    """What `shift` adds to the rounding, for signals of this degree and number of coefficients.

    Each side meets the rounding of a shift's entry, and a sum over one signal's coefficients.
    """
    return 2.0 * gamma(2 * degree + widest + 1)


@kernel
def shift(
    gram: Lanes,
    errors: Lanes,
    lengths: Lanes,
    starts: Ints,
    centre: Lanes,
    half: Lanes,
    terms: tuple[Ints, Ints, Bools, Bools],
    matrix: Lanes,
) -> None:
    """Re-expand polynomials in z about a box, in place, which does not need the data again.

    The signals must be exact polynomials, modelled over the unit box. Their errors then bound the
    summed errors of their coefficients, and grow as |z| to the signal's degree.
    """
    product, degrees, _, divides = terms
    _expansion(centre, half, product, degrees, matrix)
    extent: Lanes = 1.0
    for j in range(len(centre)):
        extent = where(abs(centre[j]) + half[j] > extent, abs(centre[j]) + half[j], extent)
    _shift_gram(matrix, divides, starts, gram)
    for signal in range(len(errors)):
        first, count = starts[signal], starts[signal + 1] - starts[signal]
        for _ in range(degrees[count - 1]):
            errors[signal] *= extent
        errors[signal] *= SAFETY
        for a in range(count):
            total = 0.0
            for b in range(a, count):
                total += abs(matrix[a, b]) * lengths[first + b]
            lengths[first + a] = total * SAFETY + TINY


@kernel
def _shift_gram(matrix: Lanes, divides: Bools, starts: Ints, gram: Lanes) -> None:
    """Apply the matrix on both sides of each block on or below the diagonal, and mirror those.

    It is upper triangular, so a row or column needs only those that are not yet overwritten.
    """
    for columns in False, True:
        for signal in range(len(starts) - 1):
            first, count = starts[signal], starts[signal + 1] - starts[signal]
            for a in range(count):
                for b in range(a, count):
                    if not divides[a, b]:
                        continue
                    weight, i, j = matrix[a, b], np.uint64(first + a), np.uint64(first + b)
                    if columns:
                        for c in range(i, np.uint64(len(gram))):
                            term = weight * gram[c, j]
                            gram[c, i] = gram[c, i] + term if b > a else term
                    else:
                        for c in range(np.uint64(first + count)):
                            term = weight * gram[j, c]
                            gram[i, c] = gram[i, c] + term if b > a else term
    for a in range(len(gram)):
        for b in range(a):
            gram[b, a] = gram[a, b]


@kernel
def _expansion(centre: Lanes, half: Lanes, product: Ints, degrees: Ints, matrix: Lanes) -> None:
    """Entry (a, b) becomes the coefficient of ξ^a in (centre + half·ξ)^b.

    Each is a sum of terms of one sign, reached in at most 2·degree operations.
    """
    size = len(matrix)
    for a in range(size):
        matrix[a, 0] = 1.0 if a == 0 else 0.0
    for parent in range(size):
        if degrees[parent] == degrees[size - 1]:
            break
        for j in range(len(centre)):
            child = product[1 + j, parent]
            for a in range(size):
                matrix[a, child] = centre[j] * matrix[a, parent]
            for a in range(parent + 1):
                matrix[product[1 + j, a], child] += half[j] * matrix[a, parent]


@kernel
def gather(gram: Lanes, starts: Ints, product: Ints, moment: Lanes, dropped: Lanes) -> None:
    """Fill moment[j, k] with the polynomial that is the inner product of signals j and k.

    `dropped` bounds the terms for which there is no room.
    """
    width = moment.shape[2]
    for j in range(len(moment)):
        for k in range(j + 1):
            rest = 0.0
            for c in range(width):
                moment[j, k, c] = 0.0
            for a in range(starts[j + 1] - starts[j]):
                for b in range(starts[k + 1] - starts[k]):
                    if product[a, b] < width:
                        moment[j, k, product[a, b]] += gram[starts[j] + a, starts[k] + b]
                    else:
                        rest += abs(gram[starts[j] + a, starts[k] + b])
            dropped[j, k] = dropped[k, j] = rest * SAFETY
            for c in range(width):
                moment[k, j, c] = moment[j, k, c]


@kernel
def term_range(polynomial: Lanes, first: int, stop: int, is_square: Bools) -> tuple[Lanes, Lanes]:
    """Bound the terms from `first` up to `stop`, for |ξ| ≤ 1. NaN carries through."""
    low = high = 0.0
    for c in range(first, stop):
        x = polynomial[c]
        size, square = abs(x), 0.5 * is_square[c]
        low += square * x + square * size - size if c else x  # x + size alone may overflow
        high += square * x - square * size + size if c else x
    return low, high
