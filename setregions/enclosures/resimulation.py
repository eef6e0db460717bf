"""The formula of SPS for ARX models."""

from typing import Any

import numpy as np

from setregions.arithmetic.arrays import Bools, Floats, Ints
from setregions.arithmetic.signals import Affine, Fixed, Space


class Resimulation:
    """Project v = s∘ε on the regressors of the output that θ and v would have given.

    That output is y + Δ, where A(θ)·Δ = (s − 1)∘ε from rest: the input, the offset and the initial
    conditions cancel. The regressors are whitened by a lower triangular matrix, which leaves their
    span as it is, and only na columns that depend on θ.
    """

    projects = True
    degree: int | None = None

    def __init__(self, data: Floats, na: int, whitener: Floats, unit: float) -> None:
        """`data` takes (1, θ) to the residuals, and its first na regressors are lagged outputs."""
        d = len(whitener)
        regressors = -data[:, 1:]
        self._measured = Fixed(regressors, whitener)
        self._taps = Fixed(np.eye(na + 1, na, -1) * unit, whitener[:na, :na])
        self._residuals = Affine(data, unit)
        self._denominator = Affine(np.eye(na + 1, d + 1) * np.append(1.0, -np.ones(na))[:, None])
        self.sources = [self._residuals, self._denominator]
        self._d, self._na = d, na
        self._from_rest = d == na and not regressors[0].any()

    def signals(self, space: Space, signs: Ints) -> list[Any]:
        residuals, denominator = space.affine(self._residuals), space.affine(self._denominator)
        columns = [space.fixed(self._measured, j) for j in range(self._d)]
        forcing = residuals.signed(signs - 1)
        for j in range(self._na):
            change = forcing.convolved(space.fixed(self._taps, j)).divided(denominator)
            columns[j] += change
        return [*columns, residuals.signed(signs)]

    def ties(self, signs: Ints) -> Bools:
        """A time series that starts at rest is only negated when all of its noise is."""
        return (signs == (signs[:, :1] if self._from_rest else 1)).all(axis=1)
