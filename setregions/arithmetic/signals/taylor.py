"""Taylor models of signals: polynomials in ξ ∈ [−1, 1]ᵈ, with a bound on the remainder's length."""

from typing import TYPE_CHECKING, Any

import numpy as np

from setregions.arithmetic.products import writable
from setregions.arithmetic.rounding import EPS, SAFETY, TINY, gamma
from setregions.arithmetic.signals import filters
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.compiler.lanes import WIDTH, lane_space
from setregions.runtime.deadline import heed_deadline
from setregions.runtime.guards import cached_in_standard_state
from setregions.runtime.memory import temporary

if TYPE_CHECKING:
    from setregions.arithmetic.signals.taylor_spaces import TaylorSpace


class Taylor:
    """A batch of signals, each within `error` of Σ_a coefficients[a]·ξ^a in Euclidean length.

    The batch has one member for each box of its space, or one for each perturbation once signs are
    applied. `size` bounds the sum of the coefficients' lengths, and so the polynomial's length.
    """

    def __init__(
        self, space: "TaylorSpace", coefficients: Floats, error: Floats, size: Floats, signed: bool
    ) -> None:
        heed_deadline()
        self.space, self.coefficients, self.is_signed = space, coefficients, signed
        self.stores_signs = signed
        """Whether the stored coefficients differ between the perturbations of one box."""
        self.error, self.size = error * SAFETY + TINY, size * SAFETY
        self._gains: dict[int, tuple[Floats, Floats]] = {}

    @property
    def degree(self) -> int:
        return int(self.space.monomials.degrees[self.coefficients.shape[1] - 1])

    def rows(self, signed: bool) -> Ints:
        """Our row for each member of a batch that is `signed`, or not."""
        if signed and not self.is_signed:
            return self.space.boxes
        return np.arange(len(self.error))

    def factors(self) -> tuple[Floats, Ints, Ints]:
        """Coefficients, their row for each perturbation, and the signs still to apply, if any."""
        return writable(self.coefficients), self.rows(True), np.empty((0, 0), np.int8)

    def spread(self) -> "Taylor":
        """The same signal, with one member for each perturbation."""
        if self.is_signed:
            return self
        rows = self.space.boxes
        return Taylor(self.space, self.coefficients[rows], self.error[rows], self.size[rows], True)

    def __add__(self, other: "Taylor") -> "Taylor":
        signed = self.is_signed or other.is_signed
        a, b = sorted((self, other), key=lambda x: x.coefficients.shape[1])
        i, j = a.rows(signed), b.rows(signed)
        total = temporary(len(j), *b.coefficients.shape[1:])
        filters.add(writable(a.coefficients), i, writable(b.coefficients), j, total)
        size = a.size[i] + b.size[j]  # each coefficient rounds once, by EPS of this
        return Taylor(self.space, total, a.error[i] + b.error[j] + EPS * size, size, signed)

    def __mul__(self, other: "Taylor") -> "Taylor":
        a, b = (other, self) if other.is_signed else (self, other)
        rows = b.rows(a.is_signed)
        peak_a, peak_b = a._peak(), b._peak()[rows]
        # (P + e)(Q + f) − PQ = Pf + Qe + ef, and no sample of e exceeds the length of e.
        error = (peak_a + a.error) * b.error[rows] + peak_b * a.error
        return a._bilinear(filters.multiply, b, rows, error, a.size * peak_b, 0)

    def _peak(self) -> Floats:
        """Bound the sum of the coefficients' largest samples."""
        return np.abs(self.coefficients).max(axis=2).sum(axis=1) * SAFETY

    def convolved(self, taps: "Taylor") -> "Taylor":
        rows, length = taps.rows(self.is_signed), taps.coefficients.shape[2]
        gain, gain_error = taps._total()[rows], np.sqrt(length) * taps.error[rows]
        # Young's inequality, with both gains in ℓ1, which is at most √length times ℓ2.
        error = (gain + gain_error) * self.error + gain_error * self.size
        return self._bilinear(filters.convolve, taps, rows, error, gain * self.size, length)

    def _total(self) -> Floats:
        return np.abs(self.coefficients).sum(axis=(1, 2)) * SAFETY

    def _bilinear(
        self, operation: Any, other: "Taylor", rows: Ints, error: Floats, size: Floats, terms: int
    ) -> "Taylor":
        """Form a product whose absolute terms add up to `size`, and drop its high degrees."""
        space, (count, own, n) = self.space, self.coefficients.shape
        out = temporary(count, space.monomials.count(self.degree + other.degree), n)
        out.fill(0.0)
        operands = np.ascontiguousarray(self.coefficients), np.ascontiguousarray(other.coefficients)
        operation(*operands, rows, space.monomials.product, out)
        error = error + gamma(own * (terms + 1) + 1) * size  # the most terms in one sample
        kept = space.monomials.count(space.degree)
        if out.shape[1] > kept:
            error = error + summed_lengths(out[:, kept:])
        return Taylor(space, out[:, :kept], error, size, self.is_signed)

    def signed(self, signs: Ints) -> "Taylor":
        return Flipped(self, signs)

    def window(self, start: int, stop: int) -> "Taylor":
        return self._with(self.coefficients[:, :, start:stop])

    def reversed(self) -> "Taylor":
        """Backward in time."""
        return self._with(self.coefficients[:, :, ::-1])

    def as_denominator(self) -> "Taylor":
        """Put a 1 in front, and move all but the affine terms into the error, for `divided`."""
        kept = self.space.monomials.count(1)
        taps = np.insert(self.coefficients[:, :kept], 0, 0.0, axis=2)
        taps[:, 0, 0] = 1.0
        error = self.error + summed_lengths(self.coefficients[:, kept:])
        return Taylor(self.space, taps, error, self.size + 1.0, self.is_signed)

    def at_most(self, length: Floats) -> "Taylor":
        """Use the knowledge that the signal is no longer than `length`."""
        size = summed_lengths(self.coefficients)
        error = np.fmin(self.error, length + size)
        return Taylor(self.space, self.coefficients, error, size, self.is_signed)

    def __neg__(self) -> "Taylor":
        return self._with(np.negative(self.coefficients, temporary(*self.coefficients.shape)))

    def _with(self, coefficients: Floats) -> "Taylor":
        """A signal for which our bounds still hold."""
        return Taylor(self.space, coefficients, self.error, self.size, self.is_signed)

    def divided(self, taps: "Taylor") -> "Taylor":
        space, (count, own, n) = self.space, self.coefficients.shape
        rows, length = taps.rows(self.is_signed), taps.coefficients.shape[2]
        weights, gains = taps._inverse(n)
        ends = np.array(sorted({space.monomials.count(k) for k in range(space.degree + 1)}))
        model, lengths = temporary(count, ends[-1], n), np.zeros((count, 2))
        model[:, :own], model[:, own:] = self.coefficients, 0.0
        given = writable(taps.coefficients), weights, rows, space.monomials.product, ends
        work = lane_space((length,), (length,)), np.empty((2, WIDTH), np.int64)
        filters.divide(model, *given, *work, lengths)
        top, size = lengths.T * (1.0 + gamma(2 * n + 4))  # n products in a weight, n in the sum
        gain, drift = gains[rows].T
        # The error R solves A·R = (A_centre − A)·(top degree of P) + forcing, where the forcing is
        # our own error, that of the taps, and the recursion's rounding. The taps times P bound the
        # absolute terms of the recursion. As the weights are at least 1, their norm bounds R too.
        rounding = 2.0 * gamma(taps.coefficients[0].size + 2) * taps._total()[rows]
        forcing = (
            weights[rows, 0] * self.error + (rounding + np.sqrt(length) * taps.error[rows]) * size
        )
        return Taylor(space, model, drift * top + gain * forcing, size, self.is_signed)

    def _inverse(self, n: int) -> tuple[Floats, Floats]:
        """See `filters.inverse_gains`; kept, as several signals share a filter."""
        if n not in self._gains:
            count, _, length = self.coefficients.shape
            self._gains[n] = temporary(count, n), np.empty((count, 2))
            errors = np.sqrt(length) * self.error * SAFETY  # ℓ1 ≤ √length·ℓ2
            filters.inverse_gains(self.coefficients, errors, np.empty((2, n)), *self._gains[n])
        return self._gains[n]


class Flipped(Taylor):
    """A signal times signs. The product is formed on demand, as inner products do without it."""

    def __init__(self, base: Taylor, signs: Ints) -> None:
        self.base, self.signs, self._base_rows = base, writable(signs), base.rows(True)
        self.space, self.is_signed, self._gains = base.space, True, {}
        self.stores_signs = base.is_signed
        largest = float(max(signs.max(), -signs.min()))
        self.error, self.size = (largest * x[self._base_rows] for x in (base.error, base.size))

    @cached_in_standard_state
    def coefficients(self) -> Floats:
        product = temporary(len(self.signs), *self.base.coefficients.shape[1:])
        filters.flip(writable(self.base.coefficients), self._base_rows, self.signs, product)
        return product

    def factors(self) -> tuple[Floats, Ints, Ints]:
        return writable(self.base.coefficients), self._base_rows, self.signs


def summed_lengths(coefficients: Floats) -> Floats:
    sums = np.empty(len(coefficients))
    filters.add_lengths(writable(coefficients), sums)
    return sums
