"""Slow, obvious, exact versions of the definitions. Nothing here comes from `setregions`.

A method is a function from θ to the list of its Z values; `Region` adds the rank rule to one.
Matrices are lists of rows.
"""

import math
from fractions import Fraction


def exact(values):
    """A number, or nested sequences of them, as Fractions."""
    if hasattr(values, "tolist"):
        values = values.tolist()
    return [exact(x) for x in values] if isinstance(values, list | tuple) else Fraction(values)


def rows(values):
    """An exact matrix; a vector becomes one column."""
    return [row if isinstance(row, list) else [row] for row in exact(values)]


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def signed(signs, values):
    return [int(s) * x for s, x in zip(signs, values, strict=True)]


def integers(vector):
    """Return integers and a denominator. Integer sums are much quicker than those of Fractions."""
    denominator = math.lcm(*(x.denominator for x in vector))
    return [x.numerator * (denominator // x.denominator) for x in vector], denominator


def projector(Psi):
    """Return v ↦ vᵀΨ(ΨᵀΨ)⁺Ψᵀv, by Gram–Schmidt. Dependent columns add nothing to the span."""
    basis = []
    for column in zip(*Psi, strict=True):
        rest, _ = integers(column)
        for b, square in basis:
            along = dot(rest, b)
            rest = [x * square - along * y for x, y in zip(rest, b, strict=True)]
        if divisor := math.gcd(*rest):
            rest = [x // divisor for x in rest]
            basis.append((rest, dot(rest, rest)))

    def project(v):
        whole, denominator = integers(v)
        parts = (Fraction(dot(b, whole) ** 2, square) for b, square in basis)
        return sum(parts, Fraction(0)) / denominator**2

    return project


def projection(Psi, v):
    """P(Ψ, v): the squared length of v's projection on the columns of Ψ."""
    return projector(rows(Psi))(exact(v))


def rank(z_values, tie_order):
    """1 + the number of Z_i below Z_0, with ties settled by `tie_order`."""
    reference, *others = zip(z_values, map(int, tie_order), strict=True)
    return 1 + sum(reference > other for other in others)


def residuals(X, y, theta):
    return [value - dot(row, theta) for row, value in zip(X, y, strict=True)]


def fir(u, y, nb, nk=1, offset=False, initial="data"):
    """The regressors and outputs of y_t = Σ_j b_j·u_{t−nk−j+1} + c + w_t."""
    u, y = rows(u), exact(y)
    nb, nk = ([x] * len(u[0]) if isinstance(x, int) else x for x in (nb, nk))
    lags = [(i, nk[i] + j - 1) for i in range(len(nb)) for j in range(1, nb[i] + 1)]
    first = max(lag for _, lag in lags) if initial == "data" else 0
    X = [
        [u[t - lag][i] if t >= lag else 0 for i, lag in lags] + [1] * offset
        for t in range(first, len(y))
    ]
    return X, y[first:]


def sps(X, y, signs):
    """The Z functions of SPS with exogenous regressors: P(X, s∘ε(θ))."""
    X, y, signs = rows(X), exact(y), [list(map(int, s)) for s in signs]
    project = projector(X)

    def z_values(theta):
        errors, denominator = integers(residuals(X, y, theta))
        return [project(signed(s, errors)) / denominator**2 for s in signs]

    return z_values


class Region:
    """The θ with lowest ≤ rank ≤ highest."""

    def __init__(self, z_values, tie_order, highest, lowest=1):
        self.z_values, self.tie_order = z_values, tie_order
        self.lowest, self.highest = lowest, highest

    def rank(self, theta):
        return rank(self.z_values(exact(theta)), self.tie_order)

    def contains(self, theta):
        return self.lowest <= self.rank(theta) <= self.highest
