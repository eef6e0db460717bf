"""Models whose residuals are y − Xθ."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.inputs import as_columns, as_output, as_points, labels_of
from setregions.arithmetic.whitening import Basis, Fit, least_squares, whiten
from setregions.models.feedback import refuse_delayed_output


class Drivers(NamedTuple):
    """The signals that are independent of the noise, and the lags that the model uses."""

    values: Floats
    """One column for each, with one row for each residual."""
    names: list[str]
    lags: list[range]


class LinearModel:
    """What regressions and dynamic models with measured regressors have in common.

    Attributes
    ----------
    names : the name of each parameter.
    terms : what each parameter multiplies.
    n : the number of residuals.
    data : the columns y and −X, so that the residuals are data·(1, θ).
    na : the number of lagged outputs, which are the first regressors.
    """

    na = 0
    remarks: Sequence[str] = ()

    def __init__(self, X: Floats, y: Floats, names: Sequence[str], terms: Sequence[str]) -> None:
        self.n, d = X.shape
        self.names, self.terms = list(names), list(terms)
        if len(self.names) != d:
            raise ValueError(f"there are {len(self.names)} names for {d} column(s)")
        if len(set(self.names)) != d:
            raise ValueError(f"each parameter needs its own name, but they are {self.names}")
        require_samples(self.n, d)
        self.data = np.concatenate([y[:, None], -X], axis=1)

    @property
    def regressors(self) -> Floats:
        """X, with one row for each residual."""
        return -self.data[:, 1:]

    @functools.cached_property
    def basis(self) -> Basis:
        """The whitened regressors. Raises if they are dependent."""
        return whiten(self.regressors, self.terms)

    @functools.cached_property
    def fit(self) -> Fit:
        """The least-squares fit."""
        return least_squares(self.data, self.basis)

    def differenced(self) -> "Differenced":
        """The differences of samples 1 and 2, 3 and 4, and so on, without the offset.

        Independent, identically distributed noise becomes symmetric.
        """
        return Differenced(self)

    def require_exogenous(self, user: str) -> None:
        """Refuse lagged outputs."""
        if self.na:
            raise ValueError(
                f"{user} loses its confidence level on lagged outputs, which this ARX model has; "
                "use SPS, SPCR or LSCR"
            )

    def without_offset(self, user: str) -> list[int]:
        """The other parameters, for a `user` that cannot see an offset."""
        offset = self.offset_index
        kept = [j for j in range(len(self.names)) if j != offset]
        if not kept:
            raise ValueError(f"{user} cannot see an offset, and this model has no other parameter")
        return kept

    def record(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, "arguments": self.arguments()}

    def residuals(self, theta: ArrayLike) -> Floats:
        """ε(θ) in floating point: n values for one θ, and k × n for k of them."""
        points, single = as_points(theta, len(self.names))
        residuals = self.data[:, 0] + points @ self.data[:, 1:].T
        return residuals[0] if single else residuals

    @property
    def offset_index(self) -> int | None:
        """The parameter that multiplies a constant, if there is one."""
        raise NotImplementedError

    @property
    def drivers(self) -> Drivers:
        raise NotImplementedError

    def arguments(self) -> dict[str, Any]:
        """The arguments that build this model again."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self.names)}; n = {self.n})"


def require_samples(n: int, d: int) -> None:
    """Refuse data that any parameters could fit."""
    if n <= d:
        raise ValueError(
            f"too few samples: {d} parameter(s) need at least {d + 1} residuals, and the data give "
            f"{max(n, 0)}"
        )


class LinearRegression(LinearModel):
    """y = Xθ + w, with regressors that do not depend on the noise. No intercept is added.

    Parameters
    ----------
    X : n × d regressors; pandas labels become names.
    y : n outputs.
    names : a name for each column of X.
    """

    def __init__(self, X: ArrayLike, y: ArrayLike, names: Sequence[str] | None = None) -> None:
        if names is None:
            labels = labels_of(X)
        else:
            labels = [names] if isinstance(names, str) else [str(name) for name in names]
        regressors = as_columns(X, "X", labels)
        output = as_output(y, regressors, "X")
        if labels is None:
            labels = [f"x{j + 1}" for j in range(regressors.shape[1])]
        super().__init__(regressors, output, labels, labels)
        refuse_delayed_output(regressors, output, self.terms)

    @property
    def offset_index(self) -> int | None:
        X = self.data[:, 1:]
        return next(iter(np.flatnonzero((X[0] == X).all(axis=0) & (X[0] != 0.0)).tolist()), None)

    @property
    def drivers(self) -> Drivers:
        offset = self.offset_index
        kept = [j for j in range(len(self.names)) if j != offset]
        return Drivers(
            self.regressors[:, kept], [self.names[j] for j in kept], [range(1)] * len(kept)
        )

    def arguments(self) -> dict[str, Any]:
        return {"X": self.regressors, "y": self.data[:, 0], "names": self.names}


class Differenced(LinearRegression):
    """Made by `differenced`. Its data are the differences, rounded to the nearest doubles."""

    def __init__(self, model: LinearModel) -> None:
        model.require_exogenous("differenced()")
        kept, pairs = model.without_offset("differenced()"), model.n // 2
        data = model.data[1 : 2 * pairs : 2] - model.data[: 2 * pairs : 2]
        names, terms = ([labels[j] for j in kept] for labels in (model.names, model.terms))
        LinearModel.__init__(self, -data[:, 1:][:, kept], data[:, 0], names, terms)
        self.source = model
        if model.offset_index is not None:
            self.remarks = [lost_offset(model, "Differences")]

    def arguments(self) -> dict[str, Any]:
        return {"model": self.source.record()}


def lost_offset(model: LinearModel, user: str) -> str:
    name = model.names[model.offset_index or 0]
    return f"{user} cannot see the offset, so {name} is dropped from the parameters."
