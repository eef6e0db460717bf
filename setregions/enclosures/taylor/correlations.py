"""The formulas of SPCR and LSCR: sums of products of perturbed residuals and inputs."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from setregions.arithmetic.signals.spaces import Affine, Fixed, Space
from setregions.enclosures.taylor.formula import Formula
from setregions.runtime.arrays import Bools, Ints


class Term(NamedTuple):
    """v_t times v_{t−k} for each k of `lags`, times each of some fixed signals."""

    lags: tuple[int, ...] = ()
    factors: tuple[tuple[Fixed, int], ...] = ()


class Correlations(Formula):
    """Project a constant on the terms; or, unless `projects`, sum the one term.

    Only residuals from number `start` on count, and the fixed signals begin there.
    """

    def __init__(
        self,
        residuals: Callable[[Space], Any],
        sources: list[Affine],
        n: int,
        terms: list[Term],
        start: int,
        projects: bool,
    ) -> None:
        self._residuals, self._terms, self._start, self._stop = residuals, terms, start, n
        self._ones = Fixed(np.ones((n - start, 1)), np.ones((1, 1)))
        self.projects, self.sources = projects, sources
        affine = residuals if isinstance(residuals, Affine) else None
        self.degree = None if affine is None else max(2, 1 + max(len(term.lags) for term in terms))
        self._informative: Any = np.ones(n, bool) if affine is None else affine.matrix.any(axis=1)
        self._supports = [self._support(term) for term in terms]

    def signals(self, space: Space, signs: Ints) -> list[Any]:
        residuals, columns = self._residuals(space), []
        for term in self._terms:
            parts = [residuals.window(self._start - k, self._stop - k) for k in (0, *term.lags)]
            parts += [space.fixed(*factor) for factor in term.factors]
            columns.append(functools.reduce(operator.mul, parts).signed(self._signs(term, signs)))
        return [*columns, space.fixed(self._ones, 0)]

    def _signs(self, term: Term, signs: Ints) -> Ints:
        parts = (signs[:, self._start - k : self._stop - k] for k in (0, *term.lags))
        return functools.reduce(operator.mul, parts)

    def ties(self, signs: Ints) -> Bools:
        """A term that keeps its signs keeps its sum, and one that reverses them all its span."""
        tied = np.arange(len(signs))
        for term, support in zip(self._terms, self._supports, strict=True):
            x = self._signs(term, signs[tied])
            first = x[:, [support.argmax()]] if self.projects else 1
            tied = tied[~((x != first) & support).any(axis=1)]
        return np.isin(np.arange(len(signs)), tied)

    def _support(self, term: Term) -> Bools:
        """The samples in which a term is not zero for every θ."""
        parts = [self._informative[self._start - k : self._stop - k] for k in (0, *term.lags)]
        parts += [np.asarray(source.matrix.any(axis=1)) for source, _ in term.factors]
        return functools.reduce(operator.and_, parts)
