"""Re-simulation of the output from θ and the perturbed residuals, and SPS for ARX models."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from setregions.arithmetic.rounding import power_up
from setregions.arithmetic.signals.joining import joined
from setregions.arithmetic.signals.roots import dominant_poles, root_near
from setregions.arithmetic.signals.spaces import Affine, Fixed, Space
from setregions.arithmetic.signals.taylor import Taylor
from setregions.enclosures.taylor.formula import Formula
from setregions.runtime.arrays import Bools, Floats, Ints


def resimulate(space: Space, forcing: Any, denominator: Affine, lags: Fixed) -> list[Any]:
    """Solve A·x = forcing from rest, and return x through each of the na filters in `lags`."""
    taps, na = space.affine(denominator), len(denominator.matrix) - 1
    return [forcing.convolved(space.fixed(lags, j)).divided(taps) for j in range(na)]


class Resimulation(Formula):
    """Project v = s∘ε on the regressors of the re-simulated output of an ARX model.

    That output is y + Δ, where A(θ)·Δ = (s − 1)∘ε from rest: the input, the offset and the initial
    conditions cancel. The regressors are whitened by a lower triangular matrix, which leaves their
    span as it is, and only na columns that depend on θ.
    """

    def __init__(
        self, data: Floats, na: int, whitener: Floats, unit: float, restarts: Sequence[int] = ()
    ) -> None:
        """`data` takes (1, θ) to the residuals, and its first na regressors are lagged outputs.

        At each of `restarts` another experiment begins, with Δ at rest again.
        """
        d, self._parts = len(whitener), list(pairwise([0, *restarts, len(data)]))
        regressors = -data[:, 1:]
        self._measured = Fixed(regressors, whitener)
        self._taps = Fixed(np.eye(na + 1, na, -1) * unit, whitener[:na, :na])
        self._residuals = Affine(data, unit)
        self._denominator = Affine(np.eye(na + 1, d + 1) * np.append(1.0, -np.ones(na))[:, None])
        self.sources, self.filter_parameters = [self._residuals, self._denominator], na
        self.nonlinear = range(na)
        self._d, self._informative = d, np.asarray(data.any(axis=1))
        # A time series that starts at rest is only negated when all of its noise is.
        firsts = [a + self._informative[a:b].argmax() for a, b in self._parts]
        self.is_even = d == na and not regressors[firsts].any()
        if not restarts:
            self.variant = Unstable(self._residuals, self._denominator, whitener, na)

    def signals(self, space: Space, signs: Ints) -> list[Any]:
        residuals = space.affine(self._residuals)
        columns = [space.fixed(self._measured, j) for j in range(self._d)]
        if (signs < 0).any():
            forcing = residuals.signed(signs - 1)
            parts = [forcing.window(*x) for x in self._parts] if self._parts[1:] else [forcing]
            each = [resimulate(space, part, self._denominator, self._taps) for part in parts]
            for j, changes in enumerate(zip(*each, strict=True)):
                columns[j] += joined(changes)
        return [*columns, residuals.signed(signs)]

    def ties(self, signs: Ints) -> Bools:
        return super().ties(signs.compress(self._informative, axis=1))


class Unstable(Formula):
    """The same span, for models with a real pole 1/w well outside the unit circle.

    There Δ is swamped by one growing mode, and its lags are dependent to within rounding. Write
    A = (1 − delay/w)·S and g = (s − 1)∘ε/S. Then w·Δ_t − Δ_{t−1} = w·g_t, which gives all columns
    but one without the mode. Solved backward in time, that recursion is stable and gives some p,
    with Δ_t = p_t − p_0/wᵗ. The column with the mode is scaled by wⁿ⁻¹, to change slowly with θ.
    """

    def __init__(self, residuals: Affine, denominator: Affine, whitener: Floats, na: int) -> None:
        self._residuals, self._denominator, self._na = residuals, denominator, na
        n, d = len(residuals.matrix), len(whitener)
        # Each lagged output, less its projection on the other regressors, in the residuals' unit.
        weights = whitener.copy()
        weights[:, :na] = whitener[:, :na] @ np.linalg.inv(whitener[:na, :na]) / residuals.unit
        weights[:na, :na] = np.eye(na) / residuals.unit
        self._measured, self._d = Fixed(-residuals.matrix[:, 1:], weights), d
        self._pulse = Fixed(np.eye(n, 1), np.ones((1, 1)))
        self._delays = Fixed(np.eye(na), np.eye(na))

    def applies(self, points: Floats) -> Bools:
        """Is the mode's growth over the record large enough for this to help?"""
        poles = dominant_poles(np.insert(-points[:, : self._na], 0, 1.0, axis=1))
        return np.abs(poles) > 1.0 + 6.0 / len(self._residuals.matrix)

    def signals(self, space: Space, signs: Ints) -> list[Any]:
        residuals, denominator = space.affine(self._residuals), space.affine(self._denominator)
        w = root_near(denominator, 1.0 / dominant_poles(denominator.coefficients[:, 0]))
        minus_w = -w
        decay = minus_w.as_denominator()

        def backward(signal: Taylor) -> Taylor:
            """Solve x_{t−1} = w·(x_t − signal_t) from the end, and return x delayed by one."""
            return signal.reversed().convolved(minus_w).divided(decay).reversed()

        forcing, na = residuals.signed(signs - 1), self._na
        if na > 1:  # the same recursion on A's taps divides the root out
            rest = backward(denominator.window(1, na + 1)).window(1, na)
            forcing = forcing.divided(rest.as_denominator())
        measured = [space.fixed(self._measured, j) for j in range(self._d)]
        mode = space.fixed(self._pulse, 0).divided(decay).reversed()
        stable, n = backward(forcing), len(self._residuals.matrix)
        scale = mode.window(0, 1).at_most(power_up(w.size + w.error, n - 1))
        growing = mode.spread().convolved(-stable.window(0, 1))
        columns = [(measured[0] + stable).convolved(scale) + growing]
        for k in range(1, na):
            simulated = measured[k - 1] + forcing.convolved(space.fixed(self._delays, k))
            columns.append(simulated.convolved(minus_w) + measured[k])
        return [*measured[na:], *columns, residuals.signed(signs)]
