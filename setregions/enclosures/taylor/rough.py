"""A formula's Z at points, in plain floating point. For grids only: it proves nothing."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from setregions.arithmetic.frame import Frame, homogeneous
from setregions.arithmetic.monomials import monomials
from setregions.arithmetic.products import accurate_product, writable
from setregions.arithmetic.signals.spaces import Affine
from setregions.arithmetic.signals.taylor import Taylor
from setregions.arithmetic.signals.taylor_spaces import TaylorSpace
from setregions.enclosures.taylor.box_models import DOUBLES, BoxModels, moments_at
from setregions.enclosures.taylor.formula import Formula
from setregions.enclosures.taylor.moments import Moments
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.compiler.lanes import WIDTH, as_lanes, lane_space, store, stretch, where
from setregions.runtime.memory import keep_freed_memory


def rough_statistics(formula: Formula, signs: Ints, frame: Frame) -> Callable[[Floats], Floats]:
    """A function that gives Z_0…Z_{m−1} at each θ; NaN where they are undefined."""
    keep_freed_memory()
    d, degree = len(frame.origin), formula.degree
    if degree is not None:
        polynomials = BoxModels(formula, signs, frame).polynomials
        assert polynomials is not None
        table = _polynomials(polynomials.moments, d, degree)
        return lambda points: _evaluate(formula, table, degree, frame.to_frame(points)).T
    if 0 < formula.filter_parameters < d:
        return _by_slices(formula, signs, frame)
    return lambda points: _from_data(formula, signs, points)


class _Slices(TaylorSpace):
    """Models on the planes θ = origin + axes·ξ, with no bound on their errors."""

    def __init__(self, origins: Floats, axes: Floats, boxes: Ints) -> None:
        super().__init__(axes.shape[1], 1, len(origins), boxes)
        self._columns = np.hstack([homogeneous(origins), np.vstack([0.0 * axes[0], axes])])

    def affine(self, source: Affine) -> Taylor:
        rows = accurate_product(source.matrix, self._columns, source.unit).value.T
        coefficients = np.empty((self.count, 1 + self.monomials.d, rows.shape[1]))
        coefficients[:, 0], coefficients[:, 1:] = rows[: self.count], rows[self.count :]
        return Taylor(self, coefficients, np.zeros(self.count), np.zeros(self.count), False)


def _by_slices(formula: Formula, signs: Ints, frame: Frame) -> Callable[[Floats], Floats]:
    """Read the data once for each run of points that share a filter, as those of a grid do."""
    held, (m, n), d = formula.filter_parameters, signs.shape, len(frame.origin)
    axes = frame.matrix[:, held:]  # the frame is lower triangular, so these leave the filter alone
    step = max(2 * DOUBLES // (n * (d + 1) * (d - held + 1)), 1)
    last: dict[bytes, Floats] = {}

    def polynomials(source: Formula, origins: Floats, rows: Ints) -> Floats:
        boxes, chosen = np.divmod(np.arange(len(origins) * len(rows)), len(rows))
        parts = []
        for first in range(0, len(boxes), step):
            own = boxes[first : first + step]
            space = _Slices(origins[own[0] : own[-1] + 1], axes, own - own[0])
            parts.append(Moments.of(source.signals(space, rows[chosen[first : first + step]])))
        return _polynomials(Moments.joined(parts), d - held, 1)

    def tables(origins: Floats) -> Iterator[Floats]:
        """For a few slices at a time."""
        variant = formula.variant
        special = variant.applies(origins) if variant else np.zeros(len(origins), bool)
        for first in range(0, len(origins), count := max(step // m, 1)):
            group, own = origins[first : first + count], special[first : first + count]
            table = polynomials(formula, group, signs)
            table = table.reshape(len(table), len(group), m, -1)
            if variant is not None and own.any():
                others = polynomials(variant, group[own], signs[1:])
                table[:, own, 1:] = others.reshape(len(table), -1, m - 1, table.shape[3])
            yield from table.swapaxes(0, 1)

    def statistics(points: Floats) -> Floats:
        changes = (points[1:, :held] != points[:-1, :held]).any(axis=1)
        starts, z = np.flatnonzero(np.append(True, changes)), frame.to_frame(points)
        origins = frame.origin + z[starts, :held] @ frame.matrix[:, :held].T
        origins[:, :held] = points[starts, :held]
        keys, values = [x.tobytes() for x in origins[:, :held]], []
        fresh = tables(origins[keys[0] in last :])  # a run may go on from the last call
        for key, run in zip(keys, np.split(z[:, held:], starts[1:]), strict=True):
            if key not in last:
                last.clear()
                last[key] = next(fresh)
            values.append(_evaluate(formula, last[key], 1, run))
        return np.hstack(values).T

    return statistics


def _polynomials(moments: Moments, d: int, degree: int) -> Floats:
    """[entry of the lower triangle, member, monomial] of the signals' Gram matrices."""
    terms, counts = monomials(d, 2 * degree), np.diff(moments.starts)
    signal = np.repeat(np.arange(len(counts)), counts)
    term = np.arange(len(signal)) - moments.starts[signal]
    table = np.zeros((len(counts), len(counts), len(terms.exponents), len(moments.grams)))
    places = signal[:, None], signal, terms.product[term[:, None], term]
    np.add.at(table, places, moments.grams.transpose(1, 2, 0))
    return table[np.tril_indices(len(counts))].swapaxes(1, 2).copy()


def _evaluate(formula: Formula, table: Floats, degree: int, z: Floats) -> Floats:
    """[member, point]."""
    exponents, flat = monomials(z.shape[1], 2 * degree).exponents, table.reshape(-1, table.shape[2])
    values, step = np.empty((table.shape[1], len(z))), max(DOUBLES // (8 * len(flat)), 256)
    for first in range(0, len(z), step):
        powers = (z[first : first + step].T ** exponents[:, :, None]).prod(axis=1)
        found = _statistics(formula, (flat @ powers).reshape(len(table), -1))
        values[:, first : first + step] = found.reshape(len(values), -1)
    return values


def _from_data(formula: Formula, signs: Ints, points: Floats) -> Floats:
    values = np.empty((len(points), len(signs)))
    special = formula.variant.applies(points) if formula.variant else np.zeros(len(points), bool)
    for own, choice in ((~special, formula), (special, formula.variant)):
        if choice is not None and own.any():
            found = _statistics(formula, _grams(choice, signs, points[own]))
            values[own] = found.reshape(-1, len(signs))
    values[special, 0] = _statistics(formula, _grams(formula, signs[:1], points))[special]
    return values


def _grams(source: Formula, signs: Ints, points: Floats) -> Floats:
    grams = np.concatenate([moments.grams for moments in moments_at(source, signs, points)])
    return grams.transpose(1, 2, 0)[np.tril_indices(grams.shape[1])]


def _statistics(formula: Formula, entries: Floats) -> Floats:
    """From Gram matrices, each a column of the entries in its lower triangle."""
    if not formula.projects:
        return entries[1]
    values, size = np.empty((entries.shape[1], 1)), math.isqrt(2 * len(entries))
    _eliminate(writable(entries), lane_space((size, size), (1,)), values)
    return values[:, 0]


@kernel
def _eliminate(entries: Floats, space: tuple[Any, ...], values: Floats) -> None:
    """The squared projection of the last signal on the others, passing over dependent ones."""
    (gram, total), count = as_lanes(space), len(values)
    size = len(gram)
    for first in range(0, count, WIDTH):
        total[0] = 0.0
        for j in range(size - 1):
            # Above the diagonal goes the triangular factor, and below it the same before scaling.
            for i in range(j, size):
                place = (i * (i + 1) // 2 + j) * count + first
                entry = given = stretch(entries, place, count - first)
                for k in range(j):
                    entry -= gram[i, k] * gram[k, j]
                if i == j:
                    gram[j, j] = where(entry > 2.0**-46 * given, 1.0 / entry, 0.0 * entry)
                else:
                    gram[i, j], gram[j, i] = entry, entry * gram[j, j]
            total[0] += gram[size - 1, j] * gram[j, size - 1]
        store(space[1], first, values)
