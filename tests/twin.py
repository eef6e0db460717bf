"""Slow, obvious, exact versions of the definitions. Nothing here comes from `setregions`.

A method is a function from θ to the list of its Z values; `Region` adds the rank rule to one.
Matrices are lists of rows.
"""

import itertools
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


class Arx:
    """y_t = Σ_j a_j·y_{t−j} + Σ_j b_j·u_{t−nk−j+1} + c + w_t. Before sample 0, all is at rest."""

    def __init__(self, u, y, na, nb=1, nk=1, offset=False, initial="data"):
        self.y, self.na, self.offset = exact(y), na, offset
        self.u = [[] for _ in self.y] if u is None else rows(u)
        self.nb, self.nk = ([x] * len(self.u[0]) if isinstance(x, int) else x for x in (nb, nk))
        self.lags = self.input_lags()
        self.first = max([na, *(lag for _, lag in self.lags)]) if initial == "data" else 0
        self.X, self.outputs = self.regressors(self.u, self.y), self.y[self.first :]

    def input_lags(self, extra=0):
        """(input, lag) for the lags nk…nk + nb + extra − 1."""
        orders = enumerate(zip(self.nb, self.nk, strict=True))
        return [(i, nk + j) for i, (nb, nk) in orders for j in range(nb + extra)]

    def row(self, t, u, y):
        past = [y[t - lag] if t >= lag else 0 for lag in range(1, self.na + 1)]
        return past + [u[t - k][i] if t >= k else 0 for i, k in self.lags] + [1] * self.offset

    def regressors(self, u, y):
        return [self.row(t, u, y) for t in range(self.first, len(y))]

    def residuals(self, theta):
        return residuals(self.X, self.outputs, theta)

    def simulate(self, theta, noise):
        """The output from the same input and initial conditions."""
        y = self.y[: self.first]
        for w in noise:
            y.append(dot(self.row(len(y), self.u, y), theta) + w)
        return y


def fir(u, y, *orders, **options):
    """The regressors and outputs of an FIR model."""
    model = Arx(u, y, 0, *orders, **options)
    return model.X, model.outputs


def sps(X, y, signs):
    """The Z functions of SPS with exogenous regressors: P(X, s∘ε(θ))."""
    X, y, signs = rows(X), exact(y), [list(map(int, s)) for s in signs]
    project = projector(X)

    def z_values(theta):
        errors, denominator = integers(residuals(X, y, theta))
        return [project(signed(s, errors)) / denominator**2 for s in signs]

    return z_values


def ridge_projection(Psi, v, ridge, penalised):
    """P with the rows √λ·e_j and their residuals −√λ·θ_j appended, for (j, θ_j) in `penalised`.

    Only products of two entries of a row occur, so the root is never taken.
    """
    columns = [*zip(*Psi, strict=True), v]
    gram = [[Fraction(dot(a, b)) for b in columns] for a in columns[:-1]]
    for j, value in penalised:
        gram[j][j] += ridge
        gram[j][-1] -= ridge * value
    total = 0
    for j, row in enumerate(gram):
        total += row[-1] ** 2 / row[j]
        for other in gram[j + 1 :]:
            other[:] = [x - other[j] / row[j] * y for x, y in zip(other, row, strict=True)]
    return total


def dynamic_sps(model, signs, ridge=0, perturb="noise"):
    """P(X̃, v) on the re-simulated output, or P(the regressors of s∘u, ε)."""

    def z(s, theta, errors):
        if perturb == "input":
            u = [[int(sign) * x for x in row] for sign, row in zip(s, model.u, strict=True)]
            Psi, v = model.regressors(u, model.y), errors
        else:
            v = signed(s, errors)
            Psi = model.regressors(model.u, model.simulate(theta, v))
        if not ridge:
            return projector(Psi)(v)
        penalised = enumerate(theta[: len(theta) - model.offset])
        return ridge_projection(Psi, v, Fraction(ridge), penalised)

    def z_values(theta):
        errors = model.residuals(theta)
        return [z(s, theta, errors) for s in signs]

    return z_values


def ivsps(model, signs, instruments):
    """P(instruments, v)."""
    project = projector(rows(instruments))

    def z_values(theta):
        errors = model.residuals(theta)
        return [project(signed(s, errors)) for s in signs]

    return z_values


def correlations(model, terms, s, errors):
    """Rows of v_t·Π v_{t−k}·Π u_{t−k}, for terms (lags of v, pairs of an input and its lag)."""
    v, u = signed(s, errors), model.u[model.first :]
    memory = max([0, *(k for lags, inputs in terms for k in [*lags, *(k for _, k in inputs)])])
    return [
        [
            math.prod([v[t], *(v[t - k] for k in lags), *(u[t - k][i] for i, k in inputs)])
            for lags, inputs in terms
        ]
        for t in range(memory, len(v))
    ]


def correlation_terms(model, lags, input_lags, higher_order=()):
    plain = [([k], []) for k in lags] + [([], [pair]) for pair in input_lags]
    return plain + [([], [])] * model.offset + list(higher_order)


def spcr(model, signs, terms):
    """P(C, 1)."""

    def z_values(theta):
        errors, _ = integers(model.residuals(theta))  # a common factor leaves the span as it is
        matrices = (correlations(model, terms, s, errors) for s in signs)
        return [projector(C)([1] * len(C)) for C in matrices]

    return z_values


def lscr(model, signs, term):
    """The sums of one of LSCR's tests."""

    def z_values(theta):
        errors = model.residuals(theta)
        return [sum(x for (x,) in correlations(model, [term], s, errors)) for s in signs]

    return z_values


def sign(x):
    return (x > 0) - (x < 0)


def symmetrised(value, deviation, delta):
    """Φ(V; δ) of Carè, Csáji and Campi, section II-A."""
    flip = sign(value) == sign(deviation) and delta <= abs(deviation) / (1 + abs(deviation))
    return -value if flip else value


def asymmetric(X, y, signs, lad=False, deviation=0, deltas=None):
    """P(X, s∘v), where v is Φ(ε) or its sign, with the samples in `flipped` negated.

    `deviation` is a number, one for each sample, or a function of |ε_t|.
    """
    X, y, signs = rows(X), exact(y), [list(map(int, s)) for s in signs]
    project, deltas = projector(X), [1] * len(y) if deltas is None else exact(deltas)

    def z_values(theta, flipped=()):
        errors = residuals(X, y, theta)
        etas = exact([deviation(abs(e)) for e in errors] if callable(deviation) else deviation)
        etas = etas if isinstance(etas, list) else [etas] * len(y)
        v = [symmetrised(*each) for each in zip(errors, etas, deltas, strict=True)]
        v = [-x if t in flipped else x for t, x in enumerate(map(sign, v) if lad else v)]
        v, denominator = integers(v)
        return [project(signed(s, v)) / denominator**2 for s in signs]

    return z_values


def open_samples(deltas, asymmetry):
    eta = exact(asymmetry)
    return [t for t, delta in enumerate(exact(deltas)) if delta <= eta / (1 + eta)]


def permutation(X, y, permutations, offset=False):
    """P(X, ε permuted). X lacks the offset's column, whose share is the same in every Z."""
    X, y = rows(X), exact(y)
    project = projector([row + [1] * offset for row in X])

    def z_values(theta):
        errors = residuals(X, y, theta)
        return [project([errors[t] for t in order]) for order in permutations]

    return z_values


def ellipsoid(X, y, quantile):
    """The two sides of (θ − estimate)ᵀXᵀX(θ − estimate) ≤ χ²·RSS/(n − d)."""
    X, y = rows(X), exact(y)
    project = projector(X)
    limit = exact(quantile) * (dot(y, y) - project(y)) / (len(X) - len(X[0]))
    return lambda theta: [project(residuals(X, y, theta)), limit]


def differenced(X, y):
    """Sample 2t less sample 2t − 1, counting from 1."""
    data = [[*row, value] for row, value in zip(rows(X), exact(y), strict=True)]
    pairs = zip(data[::2], data[1::2], strict=False)
    changes = [[b - a for a, b in zip(*pair, strict=True)] for pair in pairs]
    return [row[:-1] for row in changes], [row[-1] for row in changes]


class Region:
    """The θ with lowest ≤ rank ≤ highest."""

    def __init__(self, z_values, tie_order, highest, lowest=1):
        self.z_values, self.tie_order = z_values, tie_order
        self.lowest, self.highest = lowest, highest

    def rank(self, theta):
        return rank(self.z_values(exact(theta)), self.tie_order)

    def contains(self, theta):
        return self.lowest <= self.rank(theta) <= self.highest


class Robust(Region):
    """The least rank over every choice of flips among the samples in `free`."""

    def __init__(self, z_values, tie_order, highest, free):
        super().__init__(z_values, tie_order, highest)
        sizes = range(len(free) + 1)
        self.choices = [x for k in sizes for x in itertools.combinations(free, k)]

    def ranks(self, theta):
        return (rank(self.z_values(exact(theta), x), self.tie_order) for x in self.choices)

    def rank(self, theta):
        return min(self.ranks(theta))

    def contains(self, theta):
        return any(x <= self.highest for x in self.ranks(theta))


class Intersection:
    """The θ in each of several regions."""

    def __init__(self, *regions):
        self.tests = [test for region in regions for test in tests_of(region)]

    def rank(self, theta):
        return [test.rank(theta) for test in self.tests]

    def contains(self, theta):
        return all(test.contains(theta) for test in self.tests)


def tests_of(region):
    return getattr(region, "tests", [region])
