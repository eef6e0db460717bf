"""Moments in a chart, against rational arithmetic on the signals themselves."""

from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mpoly_ctx

from setregions.arithmetic.monomials import monomials
from setregions.enclosures.taylor.charts import in_chart
from setregions.enclosures.taylor.moments import Moments
from tests.support.margins import exact, pick, seeds

TERMS, DEGREES, STARTS = monomials(2, 8), (3, 0, 1, 2), np.cumsum([0, 10, 1, 3, 6])


def substitution(chart):
    """The matrix that takes the coefficients in z to those in w."""
    a, b = fmpq_mpoly_ctx.get(("a", "b")).gens()
    rows = [[fmpq(*x.as_integer_ratio()) for x in row] for row in chart.tolist()]
    s, x, y = (c + p * a + q * b for c, p, q in rows)
    matrix = exact(np.zeros((STARTS[-1], STARTS[-1])))
    for first, degree in zip(STARTS, DEGREES, strict=False):
        powers = [*map(tuple, TERMS.exponents[: TERMS.count(degree)].tolist())]
        for column, (i, j) in enumerate(powers, first):
            for power, c in (s ** (degree - i - j) * x**i * y**j).terms():
                matrix[first + powers.index(power), column] = Fraction(int(c.p), int(c.q))
    return matrix


def test_moments_in_a_chart():
    """One sample of whole numbers, so that its products are exact before errors are put in."""
    for rng in seeds(6):
        chart = pick(rng, np.abs, np.positive)(rng.normal(size=(3, 3))) * pick(rng, 0.1, 1.0, 5.0)
        sample, rounding = rng.integers(1, 999, STARTS[-1]) * 1.0, pick(rng, 0.0, 2.0**-10)
        gram = np.outer(sample, sample) * (1.0 + rounding)
        given = Moments(gram[None], STARTS, np.ones((1, 4)), sample[None], rounding)
        found, matrix = in_chart(given, TERMS, chart), substitution(chart)
        moved, lengths = matrix @ exact(sample), exact(found.lengths[0])
        assert (abs(moved) <= lengths).all()
        misses = abs(np.outer(moved, moved) - exact(found.grams[0]))
        assert (misses <= Fraction(found.rounding) * np.outer(lengths, lengths)).all()
        assert (abs(matrix).sum(axis=0) <= exact(found.errors[0]).repeat(np.diff(STARTS))).all()
