"""The inner products of Taylor models: all that a projection or a correlation needs of the data."""

from typing import NamedTuple

import numpy as np

from setregions.arithmetic.arrays import Floats, Ints
from setregions.arithmetic.compiled import kernel
from setregions.arithmetic.monomials import Monomials
from setregions.arithmetic.rounding import SAFETY, TINY, gamma
from setregions.arithmetic.taylor import Taylor


class Moments(NamedTuple):
    """A batch of Gram matrices, over all coefficients of several signals."""

    grams: Floats
    starts: Ints
    """Signal j has the rows from starts[j] up to starts[j + 1]."""
    errors: Floats
    """For each member and signal, a bound on the length of its remainder."""
    lengths: Floats
    """For each member and row, a bound on the coefficient's length."""
    rounding: float
    """An entry errs by at most this, times the lengths of its row and column."""

    @classmethod
    def of(cls, signals: list[Taylor]) -> "Moments":
        signals = [signal.spread() for signal in signals]
        stacked = np.concatenate([signal.coefficients for signal in signals], axis=1)
        grams, rounding = stacked @ stacked.transpose(0, 2, 1), gamma(stacked.shape[2] + 4)
        lengths = np.sqrt(grams.diagonal(axis1=1, axis2=2)) * (1.0 + rounding) + TINY
        starts = np.cumsum([0, *(signal.coefficients.shape[1] for signal in signals)])
        errors = np.stack([signal.error for signal in signals], axis=1)
        return cls(grams, starts, errors, lengths, rounding)

    def changes(self, d: int) -> Floats:
        """For each member and variable, the largest relative change that it makes to a signal."""
        firsts = self.starts[:-1][np.diff(self.starts) > 1]
        slopes = self.lengths[:, firsts[:, None] + 1 + np.arange(d)]
        return (slopes / self.lengths[:, firsts, None]).max(axis=1, initial=0.0)

    def on_boxes(
        self, members: Ints, centres: Floats, reach: Floats, boxes: Ints, monomials: Monomials
    ) -> "Moments":
        """Re-expand polynomials in z about boxes, which does not need the data again.

        The signals must be exact polynomials, modelled over the unit box. Their errors then bound
        the summed errors of their coefficients, and grow as |z| to the signal's degree.
        """
        counts = np.diff(self.starts)
        degrees = monomials.degrees[counts - 1]
        shifts = monomials.shifts(centres, reach, int(degrees.max()))
        size = self.starts[-1]
        grams, lengths = np.empty((len(members), size, size)), np.empty((len(members), size))
        _shift(
            self.grams,
            self.lengths,
            self.starts,
            members,
            shifts,
            boxes,
            grams,
            lengths,
            np.empty((size, size)),
        )
        extent = np.maximum((np.abs(centres) + reach).max(axis=1), 1.0)[boxes, None]
        errors = self.errors[members] * extent**degrees * SAFETY
        # Each side meets the rounding of a shift's entry, and a sum over one signal's coefficients.
        rounding = self.rounding + 2.0 * gamma(2 * int(degrees.max()) + int(counts.max()) + 1)
        return Moments(grams, self.starts, errors, lengths, rounding * SAFETY)


@kernel
def _shift(
    grams: Floats,
    lengths: Floats,
    starts: Ints,
    members: Ints,
    shifts: Floats,
    boxes: Ints,
    new_grams: Floats,
    new_lengths: Floats,
    half: Floats,
) -> None:
    size = len(half)
    for k in range(len(members)):
        shift, gram = shifts[boxes[k]], new_grams[k]
        _shift_rows(shift, starts, grams[members[k]], gram)
        for a in range(size):
            for b in range(size):
                half[a, b] = gram[b, a]
        _shift_rows(shift, starts, half, gram)
        for signal in range(len(starts) - 1):
            first, count = starts[signal], starts[signal + 1] - starts[signal]
            for a in range(count):
                total = 0.0
                for b in range(a, count):
                    total += abs(shift[a, b]) * lengths[members[k], first + b]
                new_lengths[k, first + a] = total * SAFETY + TINY


@kernel
def _shift_rows(shift: Floats, starts: Ints, old: Floats, new: Floats) -> None:
    for signal in range(len(starts) - 1):
        first, count = starts[signal], starts[signal + 1] - starts[signal]
        for a in range(count):
            weight = shift[a, a]
            for column in range(old.shape[1]):
                new[first + a, column] = weight * old[first + a, column]
            for b in range(a + 1, count):
                weight = shift[a, b]
                if weight != 0.0:
                    for column in range(old.shape[1]):
                        new[first + a, column] += weight * old[first + b, column]
