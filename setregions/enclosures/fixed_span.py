"""Z_i = ‖projection of s_i∘ε(θ) on a fixed span‖², for residuals that are affine in θ."""

import functools

import numpy as np
from flint import fmpq_mat, fmpz_mat

from setregions.arithmetic import exact
from setregions.arithmetic.arrays import Floats, Ints
from setregions.arithmetic.frame import Frame
from setregions.arithmetic.products import signed_products
from setregions.arithmetic.rounding import SAFETY, TINY, column_norms_up, gamma
from setregions.enclosures.quadrics import Quadrics
from setregions.enclosures.whitening import Basis, Fit, residual_map


class FixedSpan:
    """The `Differences` of SPS with exogenous regressors."""

    def __init__(self, signs: Ints, span: Floats, basis: Basis, data: Floats, fit: Fit) -> None:
        """`basis` whitens the columns of `span`, and `data` takes (1, θ) to the residuals."""
        self._signs, self._span, self._basis, self._data, self._fit = signs, span, basis, data, fit
        self._own = self._quadrics(fit.frame)

    def _quadrics(self, frame: Frame, chart: Floats | None = None) -> Quadrics:
        basis = self._basis
        residuals = residual_map(self._data, frame, self._fit.unit)
        if chart is not None:
            residuals = residuals.times(chart)
        sums, errors = signed_products(self._signs, basis.columns, residuals)
        squares = sums.transpose(0, 2, 1) @ (basis.inverse_gram @ sums)
        # Per unit of ‖x‖₁, the vector sums·x is at most `size` long and off by at most `off`.
        size = column_norms_up(sums).max(axis=1)
        off = float(column_norms_up(errors).max())
        # `whiten` proved the norms of (AᵀA)⁻¹ and |inverse_gram| to be under 1.1.
        products = 1.1 * gamma(2 * len(basis.inverse_gram) + 2)
        noise = 1.1 * off * (2.0 * size + off) + (basis.error + products) * size**2
        return Quadrics(squares[1:] - squares[0], (noise[1:] + noise[0] + TINY) * SAFETY)

    def rows(self, frame: Frame, chart: Floats | None = None) -> Floats:
        own = frame is self._fit.frame and chart is None
        return (self._own if own else self._quadrics(frame, chart)).rows()

    def radii(self) -> Floats:
        return self._own.radii()

    def vanishing(self) -> Ints:
        suspects = self._own.may_vanish()
        return suspects[[self._exact.vanishes(i) for i in suspects.tolist()]]

    def signs_at(self, points: Floats) -> Ints:
        return self._own.signs_at(self._fit.frame, points)

    def exact_signs_at(self, point: Floats, chosen: Ints) -> list[int]:
        return self._exact.signs_at(point, chosen)

    @functools.cached_property
    def _exact(self) -> "_Rational":
        return _Rational(self._signs, self._span, self._data)


class _Rational:
    """The same functions in rational arithmetic, up to a positive factor."""

    def __init__(self, signs: Ints, span: Floats, data: Floats) -> None:
        self._signs = signs
        self._span, self._data = exact.scaled_integers(span), exact.scaled_integers(data)
        columns = exact.matrix(self._span)
        self._inverse_gram = (columns.transpose() * columns).inv()
        self._sums = {0: columns.transpose() * exact.matrix(self._data)}

    def signs_at(self, point: Floats, chosen: Ints) -> list[int]:
        x = exact.matrix(exact.scaled_integers(np.append(1.0, point))[:, None])
        reference = self._square(0, x)[0, 0]
        return [exact.sign(self._square(i + 1, x)[0, 0] - reference) for i in chosen.tolist()]

    def vanishes(self, i: int) -> bool:
        return bool(self._square(i + 1, 1) == self._square(0, 1))

    def _square(self, row: int, x: fmpz_mat | int) -> fmpq_mat:
        if row not in self._sums:
            flipped = self._signs[row] < 0
            part = exact.matrix(self._span[flipped].T) * exact.matrix(self._data[flipped])
            self._sums[row] = self._sums[0] - 2 * part
        sums = self._sums[row] * x
        return sums.transpose() * (self._inverse_gram * sums)
