"""Residuals, simulations and gradients."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from setregions.verification.twins.numbers import Matrix, Number, Vector, dot, exact, quick, rows


def residuals(X: Matrix, y: Vector, theta: Vector) -> list[Number]:
    return [value - dot(row, theta) for row, value in zip(X, y, strict=True)]


class Regression:
    """y = Xθ + w. Its offset is the first constant column, and its inputs `u` are the others."""

    first = na = 0

    def __init__(self, X: Matrix, y: Vector) -> None:
        self.X, self.outputs = X, y
        constant = (j for j, x in enumerate(X[0]) if x != 0 and all(row[j] == x for row in X))
        self.offset_index = next(constant, None)
        self.offset = self.offset_index is not None

    @functools.cached_property
    def u(self) -> Matrix:
        return [without(row, self.offset_index) for row in self.X]

    def residuals(self, theta: Vector) -> list[Number]:
        return residuals(self.X, self.outputs, theta)

    def gradient(self, theta: Vector) -> Matrix:
        return self.X


def without(row: Sequence[Any], index: int | None) -> list[Any]:
    return [x for j, x in enumerate(row) if j != index]


def differenced(X: Any, y: Any) -> tuple[Matrix, Vector]:
    """Sample 2t less sample 2t − 1, counting from 1."""
    data = [[*row, value] for row, value in zip(rows(X), exact(y), strict=True)]
    pairs = zip(data[::2], data[1::2], strict=False)
    changes = [[b - a for a, b in zip(*pair, strict=True)] for pair in pairs]
    return [row[:-1] for row in changes], [row[-1] for row in changes]


class Arx:
    """y_t = Σ_j a_j·y_{t−j} + Σ_j b_j·u_{t−nk−j+1} + c + w_t. Before sample 0, all is at rest."""

    def __init__(
        self,
        u: Any,
        y: Any,
        na: int,
        nb: Any = 1,
        nk: Any = 1,
        offset: bool = False,
        initial: str = "data",
    ) -> None:
        self.y, self.na, self.offset = exact(y), na, offset
        self.u = [[] for _ in self.y] if u is None else rows(u)
        self.nb, self.nk = ([x] * len(self.u[0]) if isinstance(x, int) else x for x in (nb, nk))
        self.lags = self.input_lags()
        self.first = max([na, *(lag for _, lag in self.lags)]) if initial == "data" else 0
        self.X, self.outputs = self.regressors(self.u, self.y), self.y[self.first :]
        self.offset_index = na + len(self.lags) if offset else None

    def input_lags(self, extra: int = 0) -> list[tuple[int, int]]:
        """(input, lag) for the lags nk…nk + nb + extra − 1."""
        orders = enumerate(zip(self.nb, self.nk, strict=True))
        return [(i, nk + j) for i, (nb, nk) in orders for j in range(nb + extra)]

    def row(self, t: int, u: Matrix, y: Vector) -> list[Number]:
        past = [y[t - lag] if t >= lag else 0 for lag in range(1, self.na + 1)]
        return past + [u[t - k][i] if t >= k else 0 for i, k in self.lags] + [1] * self.offset

    def regressors(self, u: Matrix, y: Vector) -> list[list[Number]]:
        return [self.row(t, u, y) for t in range(self.first, len(y))]

    def residuals(self, theta: Vector) -> list[Number]:
        return residuals(self.X, self.outputs, theta)

    def simulate(self, theta: Vector, noise: Vector) -> list[Number]:
        """The output from the same input and initial conditions."""
        y = self.y[: self.first]
        for w in noise:
            y.append(dot(self.row(len(y), self.u, y), theta) + w)
        return list(y)

    def gradient(self, theta: Vector, noise: Vector | None = None) -> Matrix:
        """That of the predictor, on the output that `noise` gives, or else on the measured one."""
        return self.X if noise is None else self.regressors(self.u, self.simulate(theta, noise))


def _filtered(signal: Vector, times: Vector = (), over: Vector = ()) -> list[Number]:
    """Apply (1 + Σ times_k·q⁻ᵏ)/(1 + Σ over_k·q⁻ᵏ), from rest."""
    result: list[Number] = []
    for t, total in enumerate(signal):
        for k, tap in enumerate(times[:t], 1):
            total = total + tap * signal[t - k]
        for k, tap in enumerate(over[:t], 1):
            total = total - tap * result[t - k]
        result.append(total)
    return result


def _delays(signal: Vector, count: int) -> list[Vector]:
    return [[*[0] * k, *signal][: len(signal)] for k in range(1, count + 1)]


class Polynomial:
    """y_t = Σ a·y + x_t + offset + v_t, x_t = Σ f·x + Σ b·u, v_t = Σ d·v + w_t + Σ c·w, from rest.

    In polynomials, A·y = (B/F)·u + offset + (C/D)·w.
    """

    first = 0

    def __init__(
        self, u: Any, y: Any, nb: Any = 1, nk: Any = 1, offset: bool = False, **orders: int
    ) -> None:
        inputs = Arx(u, y, 0, nb, nk, initial="zero")
        self.u, self.y, self.offset, self._driving = inputs.u, inputs.y, offset, inputs.X
        self._sizes = {x: orders.get(f"n{x}", 0) for x in "abcdf"} | {"b": len(inputs.lags)}

    def _parts(self, theta: Vector) -> tuple[Vector, Vector, Vector, Vector, Vector, Number]:
        """The taps of A, C, D and F after their leading 1; the signal x; the offset."""
        values = iter(theta)
        a, b, c, d, f = ([next(values) for _ in range(size)] for size in self._sizes.values())
        A, D, F = ([-x for x in part] for part in (a, d, f))
        return A, c, D, F, _filtered([dot(row, b) for row in self._driving], over=F), sum(values)

    def residuals(self, theta: Vector) -> list[Number]:
        A, C, D, _, x, offset = self._parts(theta)
        v = [left - right - offset for left, right in zip(_filtered(self.y, A), x, strict=True)]
        return _filtered(v, D, C)

    def simulate(self, theta: Vector, noise: Vector) -> list[Number]:
        A, C, D, _, x, offset = self._parts(theta)
        v = _filtered(noise, C, D)
        return _filtered([p + q + offset for p, q in zip(x, v, strict=True)], over=A)

    def gradient(self, theta: Vector, noise: Vector | None = None) -> Matrix:
        """As for `Arx`: the slopes of −w, from C·w = D·v and v = A·y − x − offset."""
        A, C, D, F, x, _ = self._parts(theta)
        w = self.residuals(theta) if noise is None else noise
        columns = _delays(_filtered(self.simulate(theta, w), D, C), len(A)) if A else []
        for u in zip(*self._driving, strict=True):
            columns.append(_filtered(_filtered(u, over=F), D, C))
        columns += _delays(_filtered(w, over=C), len(C)) if C else []
        columns += _delays(_filtered(_filtered(w, C, D), over=C), len(D)) if D else []
        columns += _delays(_filtered(_filtered(x, over=F), D, C), len(F)) if F else []
        columns += [_filtered([1] * len(w), D, C)] if self.offset else []
        return list(zip(*columns, strict=True))


class Nonlinear:
    """y = f(x, θ) + w. `function` takes θ to the values and the Jacobian, in FLINT's numbers."""

    first, offset = 0, False

    def __init__(self, function: Callable[[Vector], tuple[Vector, Matrix]], x: Any, y: Any) -> None:
        self._function, self.u, self.y = function, rows(quick(x)), quick(y)

    def residuals(self, theta: Vector) -> list[Number]:
        values, _ = self._function(quick(theta))
        return [y - value for y, value in zip(self.y, values, strict=True)]

    def gradient(self, theta: Vector) -> Matrix:
        return self._function(quick(theta))[1]
