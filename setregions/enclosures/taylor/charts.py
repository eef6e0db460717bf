"""The moments of homogeneous polynomials in other coordinates, without reading the data again."""

import numpy as np

from setregions.arithmetic.monomials import Monomials
from setregions.arithmetic.rounding import SAFETY, TINY, gamma, power_up
from setregions.enclosures.taylor.moments import Moments
from setregions.runtime.arrays import Floats


def in_chart(moments: Moments, terms: Monomials, chart: Floats) -> Moments:
    """Put (1, z) = chart·(1, w) into signals that are each homogeneous in (1, z), of their degree.

    As in `shift`, a signal's error must bound the summed errors of its coefficients.
    """
    grams, starts, errors, lengths, rounding = moments
    degrees, size = terms.degrees[np.diff(starts) - 1].tolist(), starts[-1]
    blocks = {k: _substitution(terms, np.stack([chart, np.abs(chart)]), k) for k in set(degrees)}
    matrix, absolute = both = np.zeros((2, size, size))
    for first, stop, degree in zip(starts, starts[1:], degrees, strict=False):
        both[:, first:stop, first:stop] = blocks[degree]
    # Each side meets the rounding of an entry, and a sum over one signal's coefficients.
    added = 2.0 * gamma(max(degrees) * (len(chart) + 1) + terms.count(max(degrees)))
    # A coefficient's error spreads over a column, whose sum is at most a product of the chart's.
    spread = power_up(np.maximum(np.abs(chart).sum(axis=1).max(), 1.0), max(degrees))
    return Moments(
        matrix @ grams @ matrix.T,
        starts,
        errors * spread * SAFETY,
        lengths @ absolute.T * SAFETY + TINY,
        (rounding + added) * SAFETY,
    )


def _substitution(terms: Monomials, charts: Floats, degree: int) -> Floats:
    """For each chart, entry (a, b) is the coefficient of w^a in the homogeneous monomial b."""
    count = terms.count(degree)
    powers = np.column_stack([degree - terms.degrees[:count], terms.exponents[:count]])
    factors = np.tile(np.arange(terms.d + 1), count).repeat(powers.ravel()).reshape(count, degree)
    product = np.ones((len(charts), 1, count))
    for step in range(degree):
        before, product = product, np.zeros((len(charts), terms.count(step + 1), count))
        for j in range(terms.d + 1):
            places = terms.product[j, : before.shape[1]]
            product[:, places] += before * charts[:, None, factors[:, step], j]
    return product
