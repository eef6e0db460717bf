"""The Z functions of each method."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from setregions.verification.twins.numbers import (
    Matrix,
    Number,
    Vector,
    dot,
    exact,
    quick,
    sign,
    signed,
)
from setregions.verification.twins.sums import (
    Column,
    SignedSpan,
    Span,
    columns_of,
    ridge_projection,
)

ZValues = Callable[..., list[Number]]
Term = tuple[Sequence[int], Sequence[tuple[int, int]]]
"""v_t, times v at some lags, times some pairs of an input and its lag."""


def _data(X: Matrix, y: Vector) -> list[Column]:
    return [Column.of(y), *columns_of(X)]


def _quadratic(
    forms: Sequence[tuple[Span, Matrix]], ridge: Number = 0, penalised: Sequence[int] = ()
) -> ZValues:
    """Each form holds a span Ψ and Ψᵀ[y, X], so that a point's cost does not depend on n."""

    def z_values(theta: Vector) -> list[Number]:
        weights = [1, *(-x for x in quick(theta))]
        pulls = {j: quick(ridge) * weights[1 + j] for j in penalised}
        return [
            span.projection([dot(row, weights) + pulls.get(j, 0) for j, row in enumerate(sums)])
            for span, sums in forms
        ]

    return z_values


def sps(
    X: Matrix,
    y: Vector,
    signs: Any,
    instruments: Matrix | None = None,
    ridge: Number = 0,
    penalised: Sequence[int] = (),
) -> ZValues:
    """P(X, s∘ε(θ)), or P(instruments, s∘ε(θ))."""
    data, signs = _data(X, y), np.asarray(signs, np.int8)
    columns = data[1:] if instruments is None else columns_of(instruments)
    span = Span.of(columns, ridge, penalised)
    sums = [zip(*(a.times(b).signed_sums(signs) for b in data), strict=True) for a in columns]
    return _quadratic([(span, each) for each in zip(*sums, strict=True)], ridge, penalised)


def flipped_input(
    model: Any, signs: Iterable[Any], ridge: Number = 0, penalised: Sequence[int] = ()
) -> ZValues:
    """P(the regressors of s∘u, ε)."""
    data, forms = _data(model.X, model.outputs), []
    for s in signs:
        u = [[x * int(flip) for x in row] for flip, row in zip(s, model.u, strict=True)]
        columns = columns_of(model.regressors(u, model.y))
        sums = [[a.dot(b) for b in data] for a in columns]
        forms.append((Span.of(columns, ridge, penalised), sums))
    return _quadratic(forms, ridge, penalised)


def permutation(X: Matrix, y: Vector, orders: Iterable[Any], offset: bool = False) -> ZValues:
    """P(X, ε permuted). X lacks the offset's column, whose share is the same in every Z."""
    data = _data(X, y)
    columns = data[1:] + [Column.of([1] * len(y))] * offset
    span, forms = Span.of(columns), []
    for order in orders:
        moved = [x._replace(values=[x.values[t] for t in order]) for x in data]
        forms.append((span, [[a.dot(b) for b in moved] for a in columns]))
    return _quadratic(forms)


def ellipsoid(X: Matrix, y: Vector, quantile: Number) -> ZValues:
    """The two sides of (θ − estimate)ᵀXᵀX(θ − estimate) ≤ χ²·RSS/(n − d)."""
    (n, d), output = (len(X), len(X[0])), Column.of(y)
    explained = sps(X, y, np.ones((1, n)))
    limit = quick(quantile) * (output.dot(output) - explained([0] * d)[0]) / (n - d)
    return lambda theta: [*explained(theta), limit]


def resimulated(
    model: Any, signs: Iterable[Any], ridge: Number = 0, penalised: Sequence[int] = ()
) -> ZValues:
    """P(Ψ̃, v), with the predictor's gradient on the output that v = s∘ε would give."""

    def z_values(theta: Vector) -> list[Number]:
        errors, pulls = model.residuals(theta), [(j, theta[j]) for j in penalised]
        perturbed = (signed(s, errors) for s in signs)
        return [ridge_projection(model.gradient(theta, v), v, ridge, pulls) for v in perturbed]

    return z_values


def symmetrised(value: Number, deviation: Number, delta: Number) -> Number:
    """Φ(V; δ) of Carè, Csáji and Campi, section II-A. A deviation is at most 1 in size."""
    flip = 2 * delta <= 1 and sign(abs(deviation) * (1 - delta) - delta) >= 0
    return -value if flip and sign(value) == sign(deviation) else value


def open_samples(deltas: Any, asymmetry: Any) -> list[int]:
    eta = quick(asymmetry)
    return [t for t, delta in enumerate(quick(deltas)) if delta <= eta / (1 + eta)]


class Asymmetric:
    """P(Ψ, s∘v), where v is Φ(ε) or its sign, with the samples in `flipped` negated.

    Ψ is the model's gradient. `deviations` takes the sizes of the residuals to η for each sample.
    """

    def __init__(
        self,
        model: Any,
        signs: Any,
        lad: bool = False,
        deviations: Callable[[Vector], Vector] | None = None,
        deltas: Any = (),
    ) -> None:
        self._model, self._signs, self._lad = model, signs, lad
        self._deviations, self._deltas = deviations, exact(deltas)
        self._fixed = SignedSpan(model.X, signs) if hasattr(model, "X") else None

    def parts(self, theta: Vector) -> tuple[SignedSpan, list[Number]]:
        """Ψ and v."""
        v = self._model.residuals(theta)
        if self._deviations is not None:
            etas = self._deviations([abs(x) for x in v])
            v = [symmetrised(*each) for each in zip(v, etas, self._deltas, strict=True)]
        span = self._fixed or SignedSpan(self._model.gradient(theta), self._signs)
        return span, [sign(x) for x in v] if self._lad else v

    def __call__(self, theta: Vector, flipped: Sequence[int] = ()) -> list[Number]:
        span, v = self.parts(theta)
        return span.z_values(negated(v, flipped))


def negated(v: Vector, samples: Iterable[int]) -> list[Number]:
    result = list(v)
    for t in samples:
        result[t] = -result[t]
    return result


def correlation_terms(
    model: Any,
    lags: Iterable[int],
    input_lags: Iterable[tuple[int, int]],
    higher_order: Iterable[Term] = (),
) -> list[Term]:
    plain: list[Term] = [([k], []) for k in lags]
    plain += [([], [pair]) for pair in input_lags]
    return plain + [([], [])] * model.offset + list(higher_order)


def _memory(terms: Sequence[Term]) -> int:
    return max([0, *(k for lags, inputs in terms for k in [*lags, *(k for _, k in inputs)])])


def correlations(model: Any, terms: Sequence[Term], s: Iterable[Any], errors: Vector) -> Matrix:
    """Rows of v_t·Π v_{t−k}·Π u_{t−k}, for v = s∘ε."""
    v, u = signed(s, errors), model.u[model.first :]
    return [
        [
            math.prod([v[t], *(v[t - k] for k in lags), *(u[t - k][i] for i, k in inputs)])
            for lags, inputs in terms
        ]
        for t in range(_memory(terms), len(v))
    ]


def _unsigned(model: Any, terms: Sequence[Term], theta: Vector) -> list[Column]:
    errors = model.residuals(theta)
    return columns_of(correlations(model, terms, [1] * len(errors), errors))


def _term_signs(signs: Any, terms: Sequence[Term]) -> list[Any]:
    """For each term, the signs that its column takes from each row of `signs`."""
    signs, start = np.asarray(signs, np.int8), _memory(terms)
    n = signs.shape[1]
    return [math.prod(signs[:, start - k : n - k] for k in [0, *lags]) for lags, _ in terms]


def spcr(model: Any, signs: Any, terms: Sequence[Term]) -> ZValues:
    """P(C, 1)."""
    own, size = _term_signs(signs, terms), len(terms)

    def z_values(theta: Vector) -> list[Number]:
        C = _unsigned(model, terms, theta)
        sums = zip(*(column.signed_sums(s) for column, s in zip(C, own, strict=True)), strict=True)
        pairs = itertools.combinations_with_replacement(range(size), 2)
        gram = {(b, a): C[a].times(C[b]).signed_sums(own[a] * own[b]) for a, b in pairs}
        return [
            Span([[gram[b, a][i] for a in range(b + 1)] for b in range(size)]).projection(row)
            for i, row in enumerate(sums)
        ]

    return z_values


def lscr(model: Any, signs: Any, term: Term) -> ZValues:
    """The sums of one of LSCR's tests."""
    (own,) = _term_signs(signs, [term])
    return lambda theta: _unsigned(model, [term], theta)[0].signed_sums(own)
