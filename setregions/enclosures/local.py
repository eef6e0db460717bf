"""Differences that are modelled box by box, from a `Formula`."""

from typing import Any, NamedTuple

import numpy as np
from flint import ctx

from setregions.arithmetic.arrays import Floats, Ints
from setregions.arithmetic.exact import sign
from setregions.arithmetic.frame import Frame
from setregions.arithmetic.monomials import Monomials, monomials
from setregions.arithmetic.products import accurate_product
from setregions.arithmetic.rounding import EPS, SAFETY
from setregions.arithmetic.samples import Balls, Rationals
from setregions.arithmetic.taylor import AtPoints, OverBoxes
from setregions.enclosures.formula import Formula
from setregions.enclosures.moments import Moments
from setregions.enclosures.statistics import (
    ABOVE,
    BELOW,
    LEAST,
    MOST,
    STRAIN,
    Models,
    inner_products,
    projections,
)
from setregions.engine.comparisons import Fitter, blank_rows, local_rows

_DEGREE = 2  # of Taylor models
_DOUBLES = 1 << 18  # worked on at once, so that they stay in the cache
_WORK = 1 << 22  # doubles that take some tens of milliseconds
_LONGEST_EXACT = 2000  # samples of a recursion in rationals


class LocalDifferences:
    """The `Differences` of a formula."""

    def __init__(self, formula: Formula, signs: Ints) -> None:
        self._formula, self._signs = formula, signs
        self.projective = formula.degree is not None
        self.is_quadratic = not formula.projects and formula.degree == 2
        self.horizon = signs.shape[1] ** 0.5  # where the residuals' change is as large as they are

    def enclose(self, frame: Frame, chart: Floats | None = None) -> tuple[Floats, Fitter | None]:
        rows = blank_rows(len(self._signs) - 1, len(frame.origin))
        if chart is not None and not self.projective:
            return rows, None
        return rows, BoxModels(self._formula, self._signs, frame, chart)

    def radii(self, frame: Frame) -> Floats:
        return np.full(len(self._signs) - 1, np.inf)

    def vanishing(self) -> Ints:
        return np.flatnonzero(self._formula.ties(self._signs[1:]))

    def signs_at(self, points: Floats) -> Ints:
        m, n = self._signs.shape
        step = max(_DOUBLES // (n * (points.shape[1] + 2)), 1)
        bounds = np.empty((len(points) * m, 2))
        for start in range(0, len(bounds), step):
            boxes, rows = np.divmod(np.arange(start, min(start + step, len(bounds))), m)
            space = AtPoints(points[boxes[0] : boxes[-1] + 1], boxes - boxes[0])
            moments = Moments.of(self._formula.signals(space, self._signs[rows]))
            models = _statistic(self._formula, moments, space.monomials, np.zeros(len(rows)))
            bounds[start : start + step] = models.quadratics + models.bounds[:, [BELOW, ABOVE]]
        # Rounding is monotone, so a strict order of rounded sums holds for the exact ones too.
        low, high = bounds.reshape(len(points), m, 2).transpose(2, 0, 1)
        return (low[:, 1:] > high[:, :1]).view(np.int8) - (high[:, 1:] < low[:, :1]).view(np.int8)

    def exact_signs_at(self, point: Floats, chosen: Ints) -> list[int]:
        n, found = self._signs.shape[1], dict.fromkeys(chosen.tolist(), 0)
        # Balls lose some bits in every step of a recursion, but stay far smaller than rationals.
        for bits in () if self.projective else (256, 256 + 2 * n, 256 + 16 * n):
            with ctx.workprec(bits):
                self._settle(Balls(point), found)
        if not all(found.values()):
            if not self.projective and n > _LONGEST_EXACT:
                raise ValueError(
                    f"the rank at {point.tolist()} cannot be decided: two of its sums may be tied, "
                    f"and a tie is checked exactly only up to {_LONGEST_EXACT:,} samples"
                )
            self._settle(Rationals(point), found)
        return list(found.values())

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


def _statistic(formula: Formula, moments: Moments, terms: Monomials, enough: Floats) -> Models:
    return (
        projections(moments, terms, enough) if formula.projects else inner_products(moments, terms)
    )


class BoxModels:
    """The engine's `Fitter` for a formula, in one frame and chart."""

    def __init__(self, formula: Formula, signs: Ints, frame: Frame, chart: Floats | None) -> None:
        self._formula, self._signs, d = formula, signs, len(frame.origin)
        maps = (accurate_product(x.matrix, frame.homogeneous(), x.unit) for x in formula.sources)
        charted = [x if chart is None else x.times(chart) for x in maps]
        self._maps = dict(zip(formula.sources, charted, strict=True))
        self._degree = formula.degree or _DEGREE
        self._terms = monomials(d, 2 * self._degree + 2)
        # Freeing one large block stops glibc from returning our batches' memory to the system each
        # time (see M_MMAP_THRESHOLD in mallopt(3)), which would triple their cost.
        np.empty(12 * _DOUBLES)
        unit_box = np.zeros((1, d)), np.ones((1, d))
        first = self._from_data(*unit_box, np.zeros(1, np.int64), np.zeros(1, np.int64))
        size = int(first.starts[-1])
        self._global, self._doubles = None, size * (size + signs.shape[1])
        if formula.degree is not None:  # the moments are polynomials, so read the data only once
            parts = [
                self._from_data(*unit_box, np.zeros_like(rows), rows)
                for rows in self._batches(np.arange(len(signs)))
            ]
            self._global = first._replace(
                grams=np.concatenate([part.grams for part in parts]),
                errors=np.concatenate([part.errors for part in parts]),
                lengths=np.concatenate([part.lengths for part in parts]),
            )
            self._doubles = size * size
        self.batch = max(_WORK // self._doubles, 1)

    def _batches(self, items: Ints) -> list[Ints]:
        step = max(_DOUBLES // self._doubles, 1)
        return [items[start : start + step] for start in range(0, len(items), step)]

    def _from_data(self, centres: Floats, reach: Floats, boxes: Ints, rows: Ints) -> Moments:
        space = OverBoxes(self._maps, centres, reach, boxes, self._degree)
        return Moments.of(self._formula.signals(space, self._signs[rows]))

    def _models(
        self, centres: Floats, reach: Floats, boxes: Ints, rows: Ints, enough: Floats
    ) -> list[Floats]:
        """Quadratics, bounds and changes for each pair of a box and a sign row.

        `boxes` is sorted, and skips none.
        """
        parts = []
        for batch in self._batches(np.arange(len(rows))):
            own = slice(boxes[batch[0]], boxes[batch[-1]] + 1)
            places = centres[own], reach[own], boxes[batch] - own.start
            if self._global is None:
                moments = self._from_data(*places, rows[batch])
            else:
                moments = self._global.on_boxes(rows[batch], *places, self._terms)
            models = _statistic(self._formula, moments, self._terms, enough[batch])
            parts.append((*models, moments.changes(self._terms.d)))
        return [np.concatenate(part) for part in zip(*parts, strict=True)]

    def fit(self, centres: Floats, reach: Floats, boxes: Ints, functions: Ints) -> Floats:
        used, boxes = np.unique(boxes, return_inverse=True)
        centres, reach, each = centres[used], reach[used], np.arange(len(used))
        references = self._models(centres, reach, each, 0 * each, np.zeros(len(used)))
        reference = _Centred._make(x[boxes] for x in _centred(*references[:2]))
        quadratics, bounds, changes = self._models(
            centres, reach, boxes, functions + 1, reference.least
        )
        own = _centred(quadratics, bounds)
        difference = own.quadratics - reference.quadratics
        # The subtraction rounds each coefficient.
        remainders = own.radii + reference.radii + EPS * np.abs(difference).sum(axis=1)
        # Where the ranges are apart, a constant of the right sign serves the engine as well.
        verdicts = (own.least > reference.most) * 1.0 - (own.most < reference.least)
        settled = verdicts != 0.0
        difference[settled], remainders[settled] = 0.0, 0.0
        difference[settled, 0] = verdicts[settled]
        # Where the signals strain the model, blame the axes along which they change fastest.
        rates = changes / reach[boxes]
        rates /= rates.max(axis=1, keepdims=True)
        strained = (bounds[:, STRAIN, None] != 0.0) & np.isfinite(rates)
        forms, blame = self._terms.forms(difference), np.where(strained, rates, 1.0)
        return local_rows(forms, centres[boxes], reach[boxes], remainders, blame=blame)


class _Centred(NamedTuple):
    """Z is within `radii` of the quadratics, and between `least` and `most`."""

    quadratics: Floats
    radii: Floats
    least: Floats
    most: Floats


def _centred(quadratics: Floats, bounds: Floats) -> _Centred:
    """Even out the remainders. A narrow range replaces a poor model."""
    least, most = bounds[:, LEAST], bounds[:, MOST]
    below, above = bounds[:, BELOW].copy(), bounds[:, ABOVE].copy()
    flat = ~(above - below < most - least)
    quadratics[flat], below[flat], above[flat] = 0.0, least[flat], most[flat]
    quadratics[:, 0] += 0.5 * (below + above)
    rounding = EPS * (np.abs(quadratics[:, 0]) + np.abs(below) + np.abs(above))
    radii = (0.5 * (above - below) + rounding) * SAFETY
    swing = np.abs(quadratics[:, 1:]).sum(axis=1) + radii + EPS * np.abs(quadratics[:, 0])
    return _Centred(quadratics, radii, np.fmax(least, quadratics[:, 0] - swing * SAFETY), most)
