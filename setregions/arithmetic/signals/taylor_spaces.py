"""Where Taylor models come from: affine signals, fixed ones and programs, on boxes or at points."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from setregions.arithmetic.frame import homogeneous
from setregions.arithmetic.functions.enclosing import FIRST, REMAINDER, Enclosures, enclose
from setregions.arithmetic.functions.program import EVERYWHERE, NOWHERE, Program
from setregions.arithmetic.monomials import Monomials, monomials
from setregions.arithmetic.products import Columns, accurate_product, writable
from setregions.arithmetic.rounding import gamma, length_up
from setregions.arithmetic.signals import filters
from setregions.arithmetic.signals.spaces import Affine, Fixed
from setregions.arithmetic.signals.taylor import Taylor, summed_lengths
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.memory import temporary


@kernel
def _collect(rows: Floats, defined: Ints, values: Floats, errors: Floats) -> None:
    """Turn a program's outputs into signals. NaN marks a value that is undefined or overflows."""
    parts, count, terms, n = values.shape
    for part in range(parts):
        for k in range(count):
            square = 0.0
            for t in range(n):
                row, known = rows[k, part * n + t], defined[k, part * n + t]
                square += row[REMAINDER] * row[REMAINDER] if known == EVERYWHERE else math.inf
                lost = known == NOWHERE or (terms == 1 and row[REMAINDER] == math.inf)
                for i in range(terms):
                    values[part, k, i, t] = math.nan if lost else row[FIRST + i]
            errors[part, k] = length_up(square, n)


class TaylorSpace:
    """A `Space` of Taylor models. Perturbation k belongs to box number boxes[k]."""

    def __init__(self, d: int, degree: int, count: int, boxes: Ints) -> None:
        self.degree, self.count, self.boxes = degree, count, boxes
        self.monomials: Monomials = monomials(d, 2 * degree + 2)
        self.case: int | None = None
        """Which signs a program's open switches are given."""
        self.programs: list[Program] = []
        self.last_run: Enclosures | None = None

    def run(self, program: Program, inputs: list[Taylor], parts: int) -> list[Taylor]:
        self.programs.append(program)
        signed = any(signal.is_signed for signal in inputs)
        inputs = [signal.spread() for signal in inputs] if signed else inputs
        degree = max(self.degree, 2)
        terms = self.monomials.count(degree)
        sizes = [x.coefficients.shape[2] for x in inputs]
        stacked = np.zeros((len(inputs[0].error), sum(sizes), terms))
        for x, stop in zip(inputs, itertools.accumulate(sizes), strict=True):
            _, own, n = x.coefficients.shape
            stacked[:, stop - n : stop, :own] = x.coefficients.transpose(0, 2, 1)
        errors = np.array([x.error for x in inputs]).T.repeat(sizes, axis=1)
        self.last_run = found = enclose(
            program, self.monomials.d, stacked, errors, self.case, degree
        )
        count, outputs = found.defined.shape
        values, errors = np.empty((parts, count, terms, outputs // parts)), np.empty((parts, count))
        _collect(found.rows, found.defined, values, errors)
        return [
            Taylor(self, x, error, summed_lengths(x), signed)
            for x, error in zip(values, errors, strict=True)
        ]

    def fixed(self, source: Fixed, column: int) -> Taylor:
        value, error = source.columns
        coefficients = temporary(self.count, 1, len(value))
        coefficients[:] = value[:, column]
        size = summed_lengths(coefficients[:1]).repeat(self.count)
        return Taylor(self, coefficients, error[column].repeat(self.count), size, False)


class Map(NamedTuple):
    """An affine signal, as a row of samples for each of (1, z), with the rows' errors in length."""

    value: Floats
    errors: Floats

    @classmethod
    def of(cls, columns: Columns) -> "Map":
        # On a box, the first coefficient is a sum of d + 1 terms; the others are single products.
        errors = columns.error + gamma(len(columns.error) + 1) * columns.lengths()
        return cls(columns.value.T.copy(), errors)


class OverBoxes(TaylorSpace):
    """Models over boxes centre + half·ξ. Where `half` is shorter, the later axes are held."""

    def __init__(
        self, maps: dict[Affine, Map], centres: Floats, half: Floats, boxes: Ints, degree: int
    ) -> None:
        super().__init__(half.shape[1], degree, len(centres), boxes)
        if held := centres.shape[1] - half.shape[1]:
            half = np.pad(half, [(0, 0), (0, held)])
        self._maps, self._centres, self._half = maps, writable(centres), writable(half)

    def affine(self, source: Affine) -> Taylor:
        value, errors = self._maps[source]
        coefficients, error = temporary(self.count, *value.shape), np.empty(self.count)
        filters.expand(value, errors, self._centres, self._half, coefficients, error)
        coefficients = np.ascontiguousarray(coefficients[:, : 1 + self.monomials.d])
        return Taylor(self, coefficients, error, summed_lengths(coefficients), False)


class AtPoints(TaylorSpace):
    """Models with no variable: values at the points θ, with their rounding error."""

    def __init__(self, points: Floats, boxes: Ints) -> None:
        super().__init__(0, 1, len(points), boxes)
        self._points = homogeneous(points)

    def affine(self, source: Affine) -> Taylor:
        value, error = accurate_product(source.matrix, self._points, source.unit)
        coefficients = np.ascontiguousarray(value.T)[:, None, :]
        return Taylor(self, coefficients, error, summed_lengths(coefficients), False)
