"""Differences that are enclosed box by box, from a `Formula`."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from setregions.arithmetic.exact import sign
from setregions.arithmetic.frame import Frame
from setregions.arithmetic.functions.evaluating import Undecided
from setregions.arithmetic.monomials import monomials
from setregions.arithmetic.signals.samples import Balls, Rationals
from setregions.enclosures.taylor.box_models import BoxModels, moments_at
from setregions.enclosures.taylor.formula import Formula
from setregions.enclosures.taylor.projection import LEAST, MOST
from setregions.enclosures.taylor.rough import rough_statistics
from setregions.enclosures.taylor.statistics import statistic
from setregions.engine.enclosure_table import blank_enclosures
from setregions.engine.inequalities import EnclosureBuilder
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.memory import reusing_memory
from setregions.runtime.precision import working_precision

_SIGNS_AT_ONCE = 1 << 23
_LONGEST_EXACT = 2000  # samples of a recursion in rationals


class LocalDifferences:
    """The `Differences` of a formula."""

    def __init__(self, formula: Formula, signs: Ints) -> None:
        self._formula, self._signs = formula, signs
        self._last: tuple[Frame, BoxModels] | None = None  # serves all searches in its frame
        self.projective = formula.degree is not None
        self.filter_parameters = formula.filter_parameters
        self.nonlinear = formula.nonlinear
        self.is_quadratic = not formula.projects and formula.degree == 2
        self.chart_radius = signs.shape[1] ** 0.5  # where the residuals change by their own size

    def enclose(
        self, frame: Frame, chart: Floats | None = None
    ) -> tuple[Floats, EnclosureBuilder | None]:
        d = len(frame.origin)
        # Polynomials are cheap to enclose, but boxes above this depth rarely decide any of them.
        waits = 2 * d - 2 - (d > 3) if self.projective else -np.inf
        rows = blank_enclosures(len(self._signs) - 1, d, waits)
        if chart is not None and not self.projective:
            return rows, None
        last = self._last
        if last is None or last[0] is not frame:
            with reusing_memory():
                last = self._last = frame, BoxModels(self._formula, self._signs, frame)
        return rows, last[1] if chart is None else last[1].in_chart(chart)

    def radii(self, frame: Frame) -> Floats:
        return np.full(len(self._signs) - 1, np.inf)

    def vanishing(self) -> Ints:
        step = max(_SIGNS_AT_ONCE // self._signs.shape[1], 1)
        parts = np.split(self._signs[1:], range(step, len(self._signs) - 1, step))
        return np.flatnonzero(np.concatenate([self._formula.ties(part) for part in parts]))

    def signs_at(self, points: Floats) -> Ints:
        m, terms, bounds = len(self._signs), monomials(0, 4), []
        for moments in moments_at(self._formula, self._signs, points):
            models = statistic(self._formula.projects, moments, terms, np.zeros(len(moments.grams)))
            bounds.append(models.bounds[:, [LEAST, MOST]])
        low, high = np.concatenate(bounds).reshape(len(points), m, 2).transpose(2, 0, 1)
        return (low[:, 1:] > high[:, :1]).view(np.int8) - (high[:, 1:] < low[:, :1]).view(np.int8)

    def rough(self, frame: Frame) -> Callable[[Floats], Floats]:
        """A function that gives the D_i at each θ, with no proof."""
        statistics = rough_statistics(self._formula, self._signs, frame)
        return lambda points: (z := statistics(points))[:, 1:] - z[:, :1]

    def exact_signs_at(self, point: Floats, chosen: Ints) -> list[int]:
        n, found = self._signs.shape[1], dict.fromkeys(chosen.tolist(), 0)
        # Balls lose some bits in every step of a recursion, but stay far smaller than rationals.
        for bits in () if self.projective else (256, 256 + 2 * n, 256 + 16 * n):
            with working_precision(bits), contextlib.suppress(Undecided):
                self._settle(Balls(point), found)
        if all(found.values()):
            return list(found.values())
        if self.projective or n <= _LONGEST_EXACT:
            with contextlib.suppress(Undecided):
                self._settle(Rationals(point), found)
                return list(found.values())
        raise ValueError(
            f"the rank at {point.tolist()} cannot be decided: a sum may be undefined, or tied with "
            f"another; ties are checked in rational formulas of up to {_LONGEST_EXACT:,} samples"
        )

    def _settle(self, space: Balls | Rationals, found: dict[int, int]) -> None:
        """Try the functions whose sign is still 0. Balls compare as true only if certain."""

        def z(row: int) -> Any:
            *columns, target = self._formula.signals(space, self._signs[row : row + 1])
            if self._formula.projects:
                return space.projection(columns, target)
            return columns[0].values @ target.values

        if not all(found.values()):
            reference = z(0)
            for i in [i for i, known in found.items() if not known]:
                found[i] = sign(z(i + 1) - reference)
