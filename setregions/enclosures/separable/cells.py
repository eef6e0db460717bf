"""Polynomial models of the sums behind each Z, on a box of φ and for every β.

A triangular polynomial matrix T(ξ) makes the columns U = (G, Ψ)·T nearly orthonormal over the box,
and measures β from its least-squares value: ε/σ = r(ξ) + U₁(ξ)·w. With g_i = Uᵀ·(s_i∘ε/σ), which
is affine in w, Z_i/σ² is nearly ‖g_i‖². Floating point proposes T, and any T is sound.

A term is a monomial in ξ of degree up to 2, times 1 or one w_j. Until the end, a polynomial is an
array [box, monomial, column, sample].
"""

import itertools
from typing import NamedTuple

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.functions.enclosing import FIRST, REMAINDER, enclose
from setregions.arithmetic.monomials import monomials
from setregions.arithmetic.products import accurate_product
from setregions.arithmetic.rounding import SAFETY, TINY, gamma, powers_of_two_above
from setregions.arithmetic.signals.spaces import parameter_sources
from setregions.arithmetic.signals.taylor_spaces import Map, OverBoxes
from setregions.enclosures.separable.form import SeparableTest
from setregions.runtime.arrays import Bools, Floats, Ints

_ROUNDING_ANGLE = 2.0**-24  # between the gradient's span and U's first d columns; see `supports`
_MOST_SKEW = 0.9
_LONGEST = 2.0**100  # so that nothing overflows in the search
_TYPICAL_RADIUS = 4.0


class Cells(NamedTuple):
    """For each box of φ."""

    sums: Floats
    """[row of signs, term, column]: g_i is within errors[0] + errors[1]·‖w‖ of this."""
    lengths: Floats
    """[row, term]: of the sums."""
    gains: Floats
    """[row]: bounds the norm of the slope of the sums in w."""
    errors: Floats
    ratio: Floats
    """Bounds U's condition number; infinite if the model failed."""
    radius: Floats
    """Bounds ‖w‖ for every member."""
    coupling: Floats
    """[term, entry]: a matrix N, such that U₁ and U₂·(I + A)⁻¹·N span the gradient."""
    coupling_errors: Floats
    """[1 or w_j, entry]."""
    tilt: Floats
    """Bounds ‖A‖. A is upper triangular."""
    parameters: Floats
    """[term, j]: θ_j, with the terms of `all_factors`. φ is within `rounding` of it."""
    rounding: Floats
    changes: Floats
    """[axis]: about how much of the error is due to it; 0 if that is not known."""

    @property
    def slack(self) -> Floats:
        """About how far the models are off, in standard errors."""
        error = self.errors[:, 0] + _TYPICAL_RADIUS * self.errors[:, 1]
        return (1.0 + self.ratio) * error + (self.ratio - 1.0) * _TYPICAL_RADIUS


def _length(x: Floats, axes: int = 1) -> Floats:
    """Bound the Euclidean length over the last axes."""
    flat = x.reshape(*x.shape[:-axes], np.prod(x.shape[-axes:], dtype=int))
    squares = np.einsum("...t,...t->...", flat, flat)
    return np.sqrt(squares) * (1.0 + gamma(flat.shape[-1] + 4)) + TINY


def _norm(x: Floats) -> Floats:
    """Bound the spectral norm, from ‖x‖⁸ ≤ the length of (x·xᵀ)⁴."""
    gram = x @ x.mT
    square = gram @ gram
    # Rounding moves the last product by far less than 2⁻⁴⁰ of the eighth power of x's length.
    power = _length(square @ square, 2) + 2.0**-40 * _length(x, 2) ** 8
    return np.sqrt(np.sqrt(np.sqrt(power))) * SAFETY


class CellModels:
    """Builds `Cells` for boxes in the coordinates of `frame`, a frame of φ."""

    def __init__(self, test: SeparableTest, frame: Frame) -> None:
        self.form, self.need, self._signs = test.form, test.need, test.signs.astype(float)
        k, count = len(self.form.nonlinear), len(self.form.linear)
        self._phi, self._terms = parameter_sources(k), monomials(k, 2 * self.form.degree + 2)
        self._maps = {
            x: Map.of(accurate_product(x.matrix, frame.homogeneous(), x.unit))
            for x in self.form.sources + self._phi
        }
        self._kept, self._count = self._terms.count(2), count
        self._width = count + len(self.form.coupling.outputs) // (k * (1 + count))
        # A curve's columns are often nearly dependent, and T must cancel all of their terms.
        self._degree = 2 if self.form.has_poles else self.form.degree
        powers = [
            (*x, *[-1] * (self._degree - degree))
            for degree in range(self._degree + 1)
            for x in itertools.combinations_with_replacement(range(k), degree)
        ]
        self.all_factors: Ints = np.array(
            [(*x, j) for x in powers for j in (-1, *range(k, k + count))]
        )
        """The variables of each term, among ξ and then w; −1 stands for 1."""
        self.factors = self.all_factors[: self._kept * (1 + count), [0, 1, -1]].copy()
        """The same for the terms of the sums."""
        (m, n), size = self._signs.shape, len(self.factors) * self._width
        given, made = (
            self._terms.count(self.form.degree + x) * (self._width + 1) for x in (0, self._degree)
        )
        self.seconds = self.form.seconds + n * (8e-11 * (given * made + m * size) + 8e-9 * size)
        self.seconds += 1e-4 + 4e-9 * m * size
        """The nominal work for one box."""
        self.batch = max((1 << 20) // (n * (made + size) + m * size), 1)

    def _times(self, x: Floats, matrix: Floats, degree: int) -> Floats:
        """x times a polynomial matrix [box, monomial, row, column], up to a degree."""
        (boxes, own, size, n), terms = x.shape, self._terms
        product = np.zeros((boxes, terms.count(degree), size, n))
        for b in range(min(matrix.shape[1], product.shape[1])):
            fitting = min(terms.count(degree - terms.degrees[b]), own)
            product[:, terms.product[b, :fitting]] += matrix[:, b, None].mT @ x[:, :fitting]
        return product

    def _product(self, x: Floats, errors: Floats, matrix: Floats) -> tuple[Floats, Floats, Floats]:
        """The same up to degree 2, each column's error in length, and the dropped lengths."""
        degree = int(self._terms.degrees[x.shape[1] - 1]) + self._degree
        product = self._times(x, matrix, degree)
        errors = errors + gamma(x[0, :, :, 0].size + 1) * _length(x).sum(axis=1)
        errors = (errors[:, None] @ np.abs(matrix).sum(axis=1))[:, 0]
        dropped = _length(product[:, self._kept :])
        return product[:, : self._kept], (errors + dropped.sum(axis=1)) * SAFETY, dropped

    def _gram(self, x: Floats) -> Floats:
        """The polynomial matrix of the columns' inner products."""
        boxes, own, size, n = x.shape
        flat, places = x.reshape(boxes, own * size, n), self._terms.product[:own, :own].ravel()
        blocks = (flat @ flat.mT).reshape(boxes, own, size, own, size).swapaxes(2, 3)
        gather = 1.0 * (places == np.arange(places.max() + 1)[:, None])
        return (gather @ blocks.reshape(boxes, own * own, -1)).reshape(boxes, -1, size, size)

    def _propose(self, x: Floats) -> tuple[Floats, Floats]:
        """T, whose last column makes r/σ, and the inverse of its value at the centre."""
        count, p, n = self._count, self._width, x.shape[3]
        factor = np.asarray(np.linalg.qr(x[:, 0].mT, mode="r"))
        spread = np.linalg.norm(factor[:, count:, p], axis=1) / np.sqrt(n)
        factor[:, count:, p], factor[:, p, p] = 0.0, 1.0
        factor[:, range(p), range(p)] += TINY * (factor.diagonal(0, 1, 2)[:, :p] == 0.0)
        matrix = np.zeros((len(x), self._terms.count(self._degree), p + 1, p + 1))
        matrix[:, 0] = np.triu(np.linalg.inv(factor))
        matrix[:, 0, count:, p], matrix[:, 0, p, p] = 0.0, 1.0
        matrix[:, 0, :, p] /= powers_of_two_above(0.7 * spread)[:, None]
        mask = np.triu(np.ones((p + 1, p + 1))) - 0.5 * np.eye(p + 1)
        mask[count:, p] = 0.0
        for degree in range(1, 1 + self._degree):  # cancel the Gram matrix's terms of that degree
            first, stop = self._terms.count(degree - 1), self._terms.count(degree)
            gram = self._gram(self._times(x[:, :stop], matrix[:, :first], degree))
            matrix[:, first:stop] = matrix[:, :1] @ (gram[:, first:stop] * -mask)
        return matrix, factor

    def open_switches(self, centres: Floats, half: Floats) -> Ints:
        """How many kinks may cross each box."""
        if not self.form.has_kinks:
            return np.zeros(len(half), int)
        self.form.signals(space := self._space(centres, half))
        assert space.last_run is not None
        return space.last_run.open_switches

    def _space(self, centres: Floats, half: Floats) -> OverBoxes:
        return OverBoxes(self._maps, centres, half, np.arange(len(half)), self.form.degree)

    def build(self, centres: Floats, half: Floats, case: int | None = None) -> Cells:
        """The bits of a `case` give the signs of the open switches, throughout each box."""
        space = self._space(centres, half)
        space.case = case
        signals, count, p = self.form.signals(space), self._count, self._width
        x = np.zeros((len(half), self._terms.count(self.form.degree), p + 1, self._signs.shape[1]))
        for j, signal in enumerate(signals):
            x[:, : signal.coefficients.shape[1], j] = signal.coefficients
        errors = np.stack([signal.error for signal in signals], axis=1)
        failed = ~np.isfinite(errors.sum(axis=1) + _length(x, 3))
        x[failed] = np.eye(*x.shape[2:])
        matrix, factor = self._propose(x)
        y, errors, dropped = self._product(x, errors, matrix)

        # ‖UᵀU − I‖ ≤ skew: the polynomial's own, its rounding, and the remainder's part.
        gram, sizes = self._gram(y[:, :, :p]), _length(y[:, :, :p], 2)
        gram[:, 0] -= np.eye(p)
        rounding = gamma(x.shape[3] + self._kept**2)
        skew = _length(gram, 2).sum(axis=1) + rounding * sizes.sum(axis=1) ** 2
        missed = _length(errors[:, :p])
        skew = (skew + missed * (2.0 * np.sqrt(1.0 + skew) + missed)) * SAFETY
        usable = ~failed & (skew < _MOST_SKEW)
        ratio = np.where(usable, np.sqrt((1.0 + skew) / (1.0 - skew)) * SAFETY, np.inf)

        # By Cauchy–Schwarz: U's remainder, the terms above degree 2, rounding, and ε's remainder.
        parts = np.stack([_length(y[:, :, p]), _length(y[:, :, :count], 2)], axis=1)
        own = np.stack([errors[:, p], _length(errors[:, :count])], axis=1)
        degrees = self._terms.degrees[: self._kept]
        weights = sizes @ ((degrees[:, None] + degrees > 2) + rounding) + missed[:, None]
        total = (parts * weights[:, None]).sum(axis=2) + np.sqrt(1.0 + skew)[:, None] * own
        if p > count + half.shape[1]:
            total += 2.0 * _ROUNDING_ANGLE * ratio[:, None] * (parts.sum(axis=2) + own)
        total *= SAFETY

        order = [p, *range(count)]
        sums = self._sums(y[:, :, order], y[:, :, :p], usable)
        lengths, gains = _length(sums), _norm(sums[:, :, 0, 1:])
        gains = (gains + _length(lengths[:, :, 1:, 1:]).sum(axis=2)) * SAFETY
        linear = matrix[:, :, order][..., order] / matrix[:, :1, p:, p:]  # σ is a power of two
        phi = [space.affine(source) for source in self._phi]
        inputs = np.stack([z.coefficients[..., 0] for z in phi], axis=1)
        input_errors = np.stack([z.error for z in phi], axis=1)
        flat = *sums.shape[:2], -1
        return Cells(
            sums.reshape(*flat, p),
            lengths.reshape(flat),
            gains,
            total,
            np.where(total.sum(axis=1) + lengths.sum(axis=(1, 2, 3)) < _LONGEST, ratio, np.inf),
            self._radius(sums, lengths, gains, total, ratio),
            *self._coupling(inputs, input_errors, linear, matrix, factor),
            *self._parameters(inputs, input_errors, linear),
            # On too wide a box, a program's models lose their slopes, and so hide the cause.
            self._changes(x, errors, dropped)
            * (~failed if self.form.has_poles else usable)[:, None],
        )

    def _sums(self, residuals: Floats, columns: Floats, usable: Bools) -> Floats:
        """[box, row, monomial, 1 or w_j, column]."""
        shape = self._kept, residuals.shape[2], columns.shape[2]
        sums = np.zeros((len(usable), len(self._signs), *shape))
        residuals, columns = residuals[usable], columns[usable]
        products = residuals[:, :, :, None] * columns[:, :1, None]
        places = self._terms.product[1 : self._kept, : self._kept]
        for a, b in np.argwhere(places < self._kept):
            products[:, places[a, b]] += residuals[:, b, :, None] * columns[:, 1 + a, None]
        flat = products.reshape(len(products), sums[0, 0].size, products.shape[-1])
        sums[usable] = (self._signs @ flat.mT).reshape(len(flat), *sums.shape[1:])
        return sums

    def _radius(
        self, sums: Floats, lengths: Floats, gains: Floats, errors: Floats, ratio: Floats
    ) -> Floats:
        """Z_0 holds G's part, which grows as ‖w‖². Where Z_i grows slower, it falls behind."""
        count, ratio = self._count, ratio[:, None]
        own = sums[:, 0, :, :, :count].copy()
        own[:, 0, 1:] -= np.eye(count)
        start = _length(own[:, :, 0]).sum(axis=1)[:, None] + (1.0 + ratio) * errors[:, :1]
        loss = _length(own[:, :, 1:], 2).sum(axis=1)[:, None] + (1.0 + ratio) * errors[:, 1:]
        lead = 1.0 - (loss + ratio * gains[:, 1:]) * SAFETY
        radii = (start + ratio * lengths[:, 1:, :, 0].sum(axis=2)) / lead * SAFETY
        radii = np.where((lead > 0.0) & (radii > 0.0), radii, np.inf)
        return np.sort(radii, axis=1)[:, -self.need] if count else np.ones(len(radii))

    def _coupling(
        self, inputs: Floats, errors: Floats, linear: Floats, matrix: Floats, factor: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Modulo G, Ψ = U₂·T₂₂⁻¹. With V near T₂₂⁻¹, N = V·M and I + A = V·T₂₂."""
        (boxes, k, _), count, p = inputs.shape, self._count, self._width
        rows = enclose(self.form.coupling, k, inputs, errors).rows.reshape(
            -1, 1 + count, FIRST + self._kept
        )
        each = linear.repeat((p - count) * k, axis=0)
        entries, errors, _ = self._product(
            rows[:, :, FIRST:].mT[..., None], rows[:, :, REMAINDER], each
        )
        errors = errors + gamma(p + 1) * np.abs(entries[..., 0]).sum(axis=1)
        inverse, block = factor[:, count:p, count:p], matrix[:, :, count:p, count:p]
        entries, errors = (
            (left @ right.reshape(boxes, p - count, -1))
            .reshape(boxes, (p - count) * k, -1)
            .mT.copy()
            for left, right in ((inverse, entries), (np.abs(inverse) * SAFETY, errors))
        )
        tilt = inverse[:, None] @ block
        tilt[:, 0] -= np.eye(p - count)
        rounding = gamma(p + 2) * _length(np.abs(inverse) @ np.abs(block).sum(axis=1), 2)
        return entries, errors, (_norm(tilt).sum(axis=1) + rounding) * SAFETY

    def _parameters(self, inputs: Floats, errors: Floats, linear: Floats) -> tuple[Floats, Floats]:
        (boxes, k, _), form = inputs.shape, self.form
        theta = np.zeros((boxes, linear.shape[1], 1 + self._count, k + self._count))
        theta[..., form.linear] = linear[:, :, 1:].mT
        theta[:, : 1 + k, 0][..., form.nonlinear] = inputs.mT
        rounding = np.zeros((boxes, k + self._count))
        rounding[:, form.nonlinear] = errors
        return theta.reshape(boxes, len(self.all_factors), -1), rounding

    def _changes(self, x: Floats, errors: Floats, dropped: Floats) -> Floats:
        """Dropped terms count for their own axes, and other errors where the signals vary most."""
        axes, lengths = np.arange(1, 1 + self._terms.d), _length(x[:, : self._kept, :-1])
        relative = lengths / lengths[:, :1]
        bends = np.sqrt(relative[:, self._terms.product[axes, axes]])
        shares = (relative[:, axes] + bends).max(axis=2)
        shares /= shares.sum(axis=1, keepdims=True)
        weights = np.append(np.full(self._width, np.sqrt(x.shape[3])), 1.0)  # as in the sums' error
        powers, own = self._terms.exponents[self._kept :][: dropped.shape[1]], dropped @ weights
        rest = np.abs(errors @ weights - own.sum(axis=1))[:, None]
        return own @ (powers / powers.sum(axis=1, keepdims=True)) + rest * shares
