"""The inner products of a formula's signals, as polynomials on a cell.

A cell is a box of the coordinates that move the filters, with every value of the others, w. The
signals are affine in w, so a Taylor model of high degree in the few former serves the whole cell.
The samples are then summed once. The sums of high degree are as small as random sums are, which no
bound on a signal's length could show, so a box in the cell loses little when it drops them.
"""

from typing import NamedTuple

import numpy as np

from setregions.arithmetic.monomials import monomials
from setregions.arithmetic.rounding import EPS, SAFETY, TINY, gamma, power_of_two_above
from setregions.arithmetic.signals.spaces import Affine
from setregions.arithmetic.signals.taylor import Taylor
from setregions.arithmetic.signals.taylor_spaces import Map, OverBoxes
from setregions.enclosures.taylor.formula import Formula
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.compiler.lanes import WIDTH, lane_sum, stretch
from setregions.runtime.deadline import heed_deadline
from setregions.runtime.memory import temporary

# A slope in w comes from two models so many units apart that its own error dominates theirs.
_FAR = 2.0**10
_DOUBLES, _LEAST_BATCH = 1 << 20, 25
_TYPICAL_W = 0.1  # in its unit
_VECTOR_SECONDS, _PRODUCT_SECONDS, _CALL_SECONDS = 3e-9, 7e-11, 1.5e-3


class Sums(NamedTuple):
    """For each row of signs. The bounds are for w = 0, and grow by 1 + ‖w‖₁ for each signal."""

    coefficients: Floats
    """[row, term]."""
    dropped: Floats
    """[row, signal, signal]: bounds the terms of higher degree."""
    sizes: Floats
    """[row, signal]: bounds the summed lengths of a signal's coefficients."""
    errors: Floats
    """[row, signal]: bounds the length of its remainder."""


class CellMoments:
    """Builds `Sums` for cells along some `axes` of a frame.

    A *vector* is the samples of one coefficient of one signal.

    Attributes
    ----------
    terms : for each term of `Sums`, its two signals, and its power of each variable.
    unit : the variables are ξ, from −1 to 1 across the cell, and w in this unit.
    rounding : a coefficient errs by this, times the lengths of the vectors in it.
    batch, seconds : how many rows to build at once, and the nominal work of each.
    """

    def __init__(
        self, formula: Formula, signs: Ints, maps: dict[Affine, Map], axes: list[int], d: int
    ) -> None:
        self._formula, self._signs, self.axes, n = formula, signs, axes, signs.shape[1]
        order, self._count = np.array([*dict.fromkeys([*axes, *range(d)])]), 1 + d - len(axes)
        self._maps = {x: Map._make(y[[0, *1 + order]] for y in maps[x]) for x in maps}
        # The signals change by about 1/√n in a unit of the frame, so long records need less.
        self._degree, self.unit = 4 - (n > 3000), power_of_two_above(n**0.5)
        self._monomials = monomials(len(axes), 2 * self._degree + 2)
        self._typical = [1 + int(np.abs(signs[1:].sum(axis=1)).argmin())]
        centre = np.zeros(len(axes))
        self._list_vectors(signals := self._signals(centre, centre + 2.0**-4, self._typical))
        self._list_products(np.argsort(order))
        self.rounding = gamma(n + int(np.diff(self._firsts, append=len(self._sorted)).max()) + 2)
        stored = sum(x.size for x, y in zip(self._places, signals, strict=True) if y.stores_signs)
        self.batch = max(_DOUBLES // (n * (stored + self._count)), 1 if stored else _LEAST_BATCH)
        per_sample = _VECTOR_SECONDS * len(self._vectors) + _PRODUCT_SECONDS * len(self._sorted)
        self.seconds = n * per_sample + _CALL_SECONDS / self.batch

    def _signals(self, centre: Floats, half: Floats, rows: list[int]) -> list[Taylor]:
        """For each row, at w = 0 and then far out along each of its axes."""
        centres, halves = (np.tile(x, (self._count, 1)) for x in (centre, half))
        centres = np.hstack([centres, np.eye(self._count)[:, 1:] * (_FAR * self.unit)])
        boxes = np.tile(np.arange(self._count), len(rows))
        space = OverBoxes(self._maps, centres, halves, boxes, self._degree)
        return self._formula.signals(space, self._signs[rows].repeat(self._count, axis=0))

    def _list_vectors(self, signals: list[Taylor]) -> None:
        """Each is (level, signal, 0 or 1 + the axis of w, monomial in ξ), sorted.

        The level is the degree, plus 1 for Ψ: errors in ΨᵀΨ count √n times less than in Ψᵀv.
        """
        models = [signal.coefficients for signal in signals]
        shapes = [(self._count if (x != x[0]).any() else 1, x.shape[1]) for x in models]
        listed = [
            (self._monomials.degrees[term] + (j < len(shapes) - 1), j, slope, term)
            for j, shape in enumerate(shapes)
            for slope, term in np.ndindex(shape)
        ]
        order = np.argsort([vector[0] for vector in listed], kind="stable")
        places = np.split(np.argsort(order), np.cumsum([a * b for a, b in shapes])[:-1])
        self._places = [x.reshape(shape) for x, shape in zip(places, shapes, strict=True)]
        self._vectors = np.array(listed)[order]
        self._scales = np.where(self._vectors[:, 2] > 0, 1.0 / _FAR, 1.0)

    def _list_products(self, back: Ints) -> None:
        """Those of two vectors whose levels add up to at most `top`, sorted by their term."""
        (level, signal, slope, term), top = self._vectors.T, self._degree + 2
        starts = np.searchsorted(level, np.arange(top + 2))
        self._blocks = [(*starts[k : k + 2], starts[top + 1 - k]) for k in range(top // 2 + 1)]
        self._too_high = 1.0 * (np.add.outer(range(top), range(top)) > top)
        a, b = np.hstack([np.mgrid[x:y, x:z].reshape(2, -1) for x, y, z in self._blocks])
        in_w = np.eye(self._count, dtype=int)[slope, 1:]
        powers = np.hstack([self._monomials.exponents[term], in_w])[:, back]
        keys = np.column_stack([*np.sort([signal[a], signal[b]], axis=0), powers[a] + powers[b]])
        codes = np.ravel_multi_index(tuple(keys.T), keys.max(axis=0) + 1)
        self._sorted = np.argsort(codes, kind="stable")
        self._firsts = np.flatnonzero(np.diff(codes[self._sorted], prepend=-1))
        self.terms: Ints = keys[self._sorted[self._firsts]]
        # A signal's square has each pair twice, and so have the blocks, within one level.
        weights = (1.0 + (signal[a] == signal[b])) / (1.0 + (level[a] == level[b]))
        self._weights = (weights * self._scales[a] * self._scales[b])[self._sorted]

    def build(self, centre: Floats, half: Floats, rows: list[int]) -> tuple[Sums, Floats]:
        """Also returns the lengths of the vectors."""
        signals, count = self._signals(centre, half, rows), self._count
        errors, models = np.empty((len(rows), len(signals), count)), []
        for j, (signal, places) in enumerate(zip(signals, self._places, strict=True)):
            stored, _, signs = signal.factors()
            own = stored.reshape(-1, count, *stored.shape[1:])
            models.append((own, signs))
            errors[:, j] = (signal.error + EPS * signal.size).reshape(-1, count)
            if own.shape[2] > places.shape[1] or (own[:, len(places) :] != own[:, :1]).any():
                errors[:, j] = np.inf  # it has vectors that are not listed
        # A slope has the errors of both models; their EPS terms cover the subtraction.
        errors[..., 1:] = (errors[..., 1:] + errors[..., :1]) / _FAR
        products, squares = self._products(models, len(rows))
        sums = np.add.reduceat(products[:, self._sorted] * self._weights, self._firsts, axis=1)
        lengths = np.sqrt(squares) * (1.0 + self.rounding) * self._scales + TINY
        level, number, slope, _ = self._vectors.T
        parts = np.zeros((*errors.shape, len(self._too_high)))
        np.add.at(parts.T, (level, slope, number), lengths.T)
        largest = parts.max(axis=2) * SAFETY
        dropped = largest @ self._too_high @ largest.mT * SAFETY  # by Cauchy–Schwarz
        return Sums(sums, dropped, largest.sum(axis=2), errors.max(axis=2)), lengths

    def _products(self, models: list[tuple[Floats, Ints]], rows: int) -> tuple[Floats, Floats]:
        """The listed products, and the vectors' squares; a row at a time, to stay in the cache."""
        (vectors := temporary(len(self._vectors), self._signs.shape[1])).fill(0.0)
        products, squares = np.empty((rows, len(self._sorted))), np.zeros((rows, len(vectors)))
        for row in range(rows):
            heed_deadline()
            squares[row] = squares[max(row - 1, 0)]
            for (own, signs), places in zip(models, self._places, strict=True):
                if row < len(own) or len(signs):  # the others are the same in every row
                    own_signs = signs[row * self._count :]
                    _place(own[row % len(own)], own_signs, places, vectors, squares[row])
            blocks = [(vectors[x:z] @ vectors[x:y].T).T.ravel() for x, y, z in self._blocks]
            np.concatenate(blocks, out=products[row])
        return products, squares

    def survey(self, centre: Floats, half: Floats) -> tuple[float, int]:
        """About the error of the root of Z in standard errors, and the axis that causes most."""
        sums, (lengths,) = self.build(centre, half, self._typical)
        constant, gram = ~self.terms[:, 2:].any(axis=1), np.zeros(sums.dropped.shape[1:])
        (a, b), root = self.terms[constant, :2].T, self._signs.shape[1] ** 0.5
        gram[a, b] = gram[b, a] = sums.coefficients[0, constant]
        scales = gram.diagonal() ** -0.5
        correlations = (gram * scales * scales[:, None])[:-1, :-1]
        if not np.isfinite(lengths.sum() + correlations.sum()):
            return np.inf, int(half.argmax())
        inverse = np.linalg.pinv(correlations, 1e-14, hermitian=True).diagonal()
        weights = root * scales * np.sqrt(np.append(inverse, 1.0))
        error = float((sums.errors[0] + sums.dropped[0, -1] * scales[-1]) @ weights)
        _, signal, slope, term = self._vectors.T
        highest = lengths * weights[signal] * np.where(slope > 0, _TYPICAL_W, 1.0)
        highest *= self._monomials.degrees[term] == self._degree
        if error < 0.1:  # leave out the rounding errors, which no smaller cell would lower
            error = min(error, 30.0 * highest.sum())
        shares = highest @ self._monomials.exponents[term] if highest.any() else half
        return error if error >= 0.0 else np.inf, int(shares.argmax())


@kernel
def _place(models: Floats, signs: Ints, places: Ints, vectors: Floats, squares: Floats) -> None:
    """Store one signal's coefficients at w = 0, and their differences from those farther out.

    They are multiplied by the first row of `signs`, if there is one, which is exact.
    """
    n = vectors.shape[1]
    for term in range(min(places.shape[1], models.shape[1])):
        for slope in range(len(places)):
            place, total = places[slope, term], 0.0
            out, own, base = vectors[place], models[slope, term], models[0, term]
            for t in range(n):
                out[t] = own[t] - base[t] if slope else own[t]
            for t in range(n if len(signs) else 0):
                out[t] *= signs[0, t]
            for t in range(0, n, WIDTH):
                x = stretch(vectors, place * n + t, n - t)
                total += x * x
            squares[place] = lane_sum(total)
