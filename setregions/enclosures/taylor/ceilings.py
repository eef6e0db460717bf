"""Bounds on a squared projection that hold for every θ, if the signals are polynomials.

Whatever θ is, Ψ·a is a combination of the columns' coefficients, with weights a_j·z^c. So the
projection on Ψ is at most that on all of those, which for a perturbed Z is about their number.
"""

import numpy as np

from setregions.arithmetic.cholesky import factor_below
from setregions.arithmetic.rounding import EPS, SAFETY, powers_of_two_above
from setregions.enclosures.taylor.moments import Moments
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.deadline import heed_deadline

_DEPENDENT, _LIFT = 2.0**-20, 2.0**-10


def ceilings(moments: Moments) -> Floats:
    """One for each member, whose last signal must be constant; infinite where none is proven."""
    grams, starts, errors, lengths, rounding = moments
    found, size = np.full(len(grams), np.inf), grams.shape[1]
    if starts[-2] != size - 1 or not np.isfinite(grams[-1]).all():
        return found
    scales = powers_of_two_above(lengths.max(axis=0))  # so that scaled lengths are below 1
    both = scales * scales[:, None]
    lift = _vanishing(grams[-1] / both, both, np.diff(starts))
    # A signal's error grows as its largest monomial, so the scaled weights bound what it adds.
    missed = np.linalg.norm(errors / np.minimum.reduceat(scales, starts[:-1]), axis=1)
    # The entries' own rounding, that of adding the lift, and the signals' errors.
    margins = size * (rounding + EPS * (1.0 + np.abs(lift).max())) + 2.0 * size**0.5 * missed
    longest = (lengths[:, -1] + errors[:, -1]) ** 2 * SAFETY
    for k, matrix in enumerate(grams / both + lift):
        heed_deadline()
        # With the last weight 1, the factor's corner bounds the length of v − Ψ·a from below.
        if factor_below(matrix, size, margins[k] * SAFETY):
            found[k] = longest[k] - (matrix[-1, -1] * scales[-1]) ** 2 / SAFETY
    return found


def _vanishing(gram: Floats, scales: Floats, counts: Ints) -> Floats:
    """A form that is zero at all weights a_j·z^c, and positive where the coefficients cancel.

    They do if two columns hold the same product, such as u_{t−1}·u_{t−2}. Swapping two weights'
    monomials leaves their product as it is, so any form less its swapped copy is zero there.
    """
    values, vectors = np.linalg.eigh(gram)
    null = vectors[:, values < _DEPENDENT]
    form = np.tril(null @ null.T) * scales * _LIFT
    form += np.tril(form, -1).T
    signal = np.repeat(np.arange(len(counts)), counts)
    first = (np.cumsum(counts) - counts)[signal]
    term = np.arange(len(signal)) - first
    fits = term < counts[signal, None]
    swapped = np.where(fits & fits.T, first[:, None] + term, 0)
    return np.where(fits & fits.T, form - form[swapped, swapped.T], 0.0) / scales
