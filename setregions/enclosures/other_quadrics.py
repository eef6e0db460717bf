"""The quadrics of the permutation test and of the asymptotic ellipsoid."""

import numpy as np
from flint import fmpq, fmpq_mat

from setregions.arithmetic import exact
from setregions.arithmetic.arrays import Floats, Ints
from setregions.arithmetic.products import Columns, accurate_product, signed_products
from setregions.arithmetic.rounding import gamma
from setregions.arithmetic.whitening import Basis, Fit
from setregions.enclosures.fixed_span import QuadricDifferences, Rational, projected


class Permuted(QuadricDifferences):
    """Z_i is the squared projection of the residuals, in the order permutations[i], on a span."""

    is_concave = True

    def __init__(
        self, permutations: Ints, span: Floats, basis: Basis, data: Floats, fit: Fit, centred: bool
    ) -> None:
        """If the span holds the constants (`centred`), shifting the residuals changes no D_i."""
        self._permutations, self._span, self._basis = permutations, span, basis
        self._ones = np.ones((1, len(data)), np.int8)
        self._centred = centred
        super().__init__(data, fit)

    def _residuals(self, homogeneous: Floats) -> Columns:
        if not self._centred:
            return super()._residuals(homogeneous)
        # Taking the mean out keeps a large offset from swamping the rest.
        means = self._data.mean(axis=0) @ homogeneous
        data = np.concatenate([self._data, self._ones.T], axis=1)
        return accurate_product(data, np.vstack([homogeneous, -means]), self.fit.unit)

    def _squares(self, residuals: Columns) -> tuple[Floats, Floats]:
        reordered = (
            Columns(residuals.value[order], residuals.error) for order in self._permutations
        )
        parts = [projected(self._ones, self._basis, columns) for columns in reordered]
        squares, noise = map(np.concatenate, zip(*parts, strict=True))
        return squares, noise

    def _exact_form(self, row: int) -> fmpq_mat:
        return Rational(self._span, self._data[self._permutations[row]]).square(1)


class ChiSquared(QuadricDifferences):
    """One function, which is at least 0 where P(X, ε) ≤ quantile·RSS/(n − d).

    As RSS = ‖ε‖² − P, its parts are Z_0 = (n − d + quantile)·P and Z_1 = quantile·‖ε‖².
    """

    is_concave = True

    def __init__(self, quantile: float, basis: Basis, data: Floats, fit: Fit) -> None:
        self._quantile, self._basis = quantile, basis
        self._freedom = len(data) - len(basis.inverse_gram)
        super().__init__(data, fit)

    def _squares(self, residuals: Columns) -> tuple[Floats, Floats]:
        ones = np.ones((1, len(self._data)), np.int8)
        projection, noise = projected(ones, self._basis, residuals)
        length, errors = signed_products(ones, residuals, residuals)
        weights = np.array([self._freedom + self._quantile, self._quantile]) / self._freedom
        squares = np.concatenate([projection, length]) * weights[:, None, None]
        rounding = gamma(4) * np.abs(squares).max(
            axis=(1, 2)
        )  # of the weights, and the subtraction
        return squares, weights * np.append(noise, errors.max()) + rounding

    def _exact_form(self, row: int) -> fmpq_mat:
        quantile = fmpq(*self._quantile.as_integer_ratio())
        if row == 0:
            return Rational(self._data[:, 1:], self._data).square(1) * (self._freedom + quantile)
        data = exact.matrix(exact.scaled_integers(self._data))
        return data.transpose() * data * quantile
