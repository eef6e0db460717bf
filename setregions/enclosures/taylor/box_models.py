"""Quadratic models of the differences on single boxes."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.functions.enclosing import FEW_SWITCHES, FIRST, REMAINDER, boxes_at_once
from setregions.arithmetic.monomials import monomials
from setregions.arithmetic.products import accurate_product
from setregions.arithmetic.rounding import EPS, SAFETY, powers_of_two_above
from setregions.arithmetic.signals.taylor_spaces import AtPoints, Map, OverBoxes
from setregions.enclosures.taylor.ceilings import ceilings
from setregions.enclosures.taylor.cell_moments import CellMoments
from setregions.enclosures.taylor.cell_tree import CellTree
from setregions.enclosures.taylor.charts import in_chart
from setregions.enclosures.taylor.formula import Formula
from setregions.enclosures.taylor.moments import Moments
from setregions.enclosures.taylor.polynomial_models import PolynomialModels
from setregions.enclosures.taylor.projection import ABOVE, LEAST, MOST, VARIATION
from setregions.enclosures.taylor.statistics import Models, statistic
from setregions.engine.enclosure_table import NARROW, local_enclosures
from setregions.engine.inequalities import used_boxes
from setregions.engine.refit import BATCH_SECONDS
from setregions.runtime.arrays import Bools, Floats, Ints
from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.memory import keep_freed_memory
from setregions.runtime.work import count_work

_LEAST_WEIGHT = 0.5
_VARIANT_COST = 2.3  # times that of the formula, besides
_CELLS_FROM, _LONG_RECORD = 3, 4000  # parameters, or samples
_MOST_CELL_AXES, _CEILINGS_FROM = 3, 3
_ENGINE_BATCHES = {3: 3000, 4: 6000, 5: 12_000}
_LONGEST_BATCH = 3.0  # nominal seconds, should every row need a cell of its own
_DEGREE = 2  # of Taylor models
DOUBLES = 1 << 20  # worked on at once, so that they stay in the cache
_WORK = 1 << 23  # doubles that take some tens of milliseconds


def moments_at(source: Formula, signs: Ints, points: Floats) -> Iterator[Moments]:
    """Batches that go through every sign row at each θ in turn."""
    m, n = signs.shape
    step = max(DOUBLES // (n * (points.shape[1] + 2)), 1)
    for start in range(0, len(points) * m, step):
        boxes, rows = np.divmod(np.arange(start, min(start + step, len(points) * m)), m)
        space = AtPoints(points[boxes[0] : boxes[-1] + 1], boxes - boxes[0])
        yield Moments.of(source.signals(space, signs[rows]))


class BoxModels:
    """The `EnclosureBuilder` for a formula, in one frame."""

    def __init__(self, formula: Formula, signs: Ints, frame: Frame) -> None:
        self._frame = frame
        self._formula, self._signs, d = formula, signs, len(frame.origin)
        self._maps = {}
        for source in formula.sources:
            columns = accurate_product(source.matrix, frame.homogeneous(), source.unit)
            self._maps[source] = Map.of(columns)
        self._degree = formula.degree or _DEGREE
        self._terms = monomials(d, 2 * self._degree + 2)
        keep_freed_memory()
        n, unit_box = signs.shape[1], (np.zeros((1, d)), np.ones((1, d)))
        space = OverBoxes(self._maps, *unit_box, np.zeros(1, np.int64), self._degree)
        signals = formula.signals(space, signs[1:2])
        counts = [coefficients.shape[1] for coefficients, _, _ in (x.factors() for x in signals)]
        size, own = sum(counts), sum(itertools.compress(counts, (x.stores_signs for x in signals)))
        self._box_doubles = (size - own) * n
        self._row_doubles = size * size + own * n + len(signals) * n // 8
        self._runs_program, self.probes = bool(space.programs), True
        self.batch = max(_WORK // (size * (size + n)), 1)
        self._direct_seconds = BATCH_SECONDS / self.batch
        self.polynomials: PolynomialModels | None = None
        self._cells: CellTree | None = None
        axes = np.flatnonzero(frame.matrix[[*formula.nonlinear]].any(axis=0)).tolist()
        if formula.degree is not None:
            self._reduce_to_moments(unit_box, size)
        elif 0 < len(axes) <= _MOST_CELL_AXES and (d >= _CELLS_FROM or n >= _LONG_RECORD):
            self._cells = CellTree(CellMoments(formula, signs, self._maps, axes, d), self._terms)
            in_time = BATCH_SECONDS / self._cells.seconds
            self.batch = max(int(min(in_time, _LONGEST_BATCH / self._cells.moments.seconds)), 1)
        self.box_batch = min([max(self.batch // 3, 1), *map(boxes_at_once, space.programs)])

    def _reduce_to_moments(self, unit_box: tuple[Floats, Floats], size: int) -> None:
        """For polynomials with so many coefficients in all, read the data once."""
        rows, projects = np.arange(len(self._signs)), self._formula.projects
        parts = [self._from_data(*unit_box, 0 * rows[x], rows[x]) for x in self._batches(0 * rows)]
        moments, self._maps = Moments.joined(parts), {}
        bounds = None
        if (
            projects and self._terms.d >= _CEILINGS_FROM
        ):  # they are about `size`, and Z_0 is below n
            is_of_use = 2 * size < self._signs.shape[1]
            bounds = ceilings(moments) if is_of_use else np.full(len(rows), np.inf)
        self.polynomials = PolynomialModels(moments, projects, self._terms, bounds)
        self.probes = bounds is None
        # With ceilings, the models count their own work, and a batch is the engine's share of it.
        plain = max(_WORK // (2 * size * size), 1)
        self.batch = plain if bounds is None else _ENGINE_BATCHES[min(self._terms.d, 5)]

    def in_chart(self, chart: Floats) -> "BoxModels":
        """For polynomials, the same in w with chart·(1, w) ∝ (1, z)."""
        assert self.polynomials is not None
        other, moments = copy.copy(self), in_chart(self.polynomials.moments, self._terms, chart)
        other.polynomials = self.polynomials._replace(moments=moments)
        return other

    def _batches(self, boxes: Ints) -> list[slice]:
        """Split the rows for these boxes, so that their signals stay in the cache."""
        doubles = np.arange(len(boxes)) * self._row_doubles + boxes * self._box_doubles
        batches = doubles // max(DOUBLES, self._box_doubles)
        firsts = np.flatnonzero(np.diff(batches, prepend=-1)).tolist()
        return list(map(slice, firsts, [*firsts[1:], len(boxes)]))

    def _from_data(
        self, centres: Floats, half: Floats, boxes: Ints, rows: Ints, variant: Formula | None = None
    ) -> Moments:
        space = OverBoxes(self._maps, centres, half, boxes, self._degree)
        return Moments.of((variant or self._formula).signals(space, self._signs[rows]))

    def _models(
        self,
        centres: Floats,
        half: Floats,
        boxes: Ints,
        rows: Ints,
        enough: Floats,
        variant: Formula | None = None,
    ) -> Models:
        """Quadratics, bounds and changes for pairs of a box and a sign row; `boxes` is sorted."""
        model = functools.partial(statistic, self._formula.projects, terms=self._terms)
        centres, half, boxes = used_boxes(centres, half, boxes)
        # The engine counts a row as the formula's, or with cells as next to nothing.
        is_variant = variant is not None and variant is self._formula.variant
        further = _VARIANT_COST * is_variant + (self._cells is not None)
        count_work(further * self._direct_seconds * len(rows))
        parts = []
        for batch in self._batches(boxes):
            own = slice(boxes[batch.start], boxes[batch.stop - 1] + 1)
            given = centres[own], half[own], boxes[batch] - own.start, rows[batch], variant
            parts.append(model(self._from_data(*given), enough=enough[batch]))
        return Models._make(np.concatenate(part) for part in zip(*parts, strict=True))

    def fit(self, centres: Floats, half: Floats, boxes: Ints, functions: Ints) -> Floats:
        rows = functions + 1
        find = self._by_cases if self._formula.switches else self._differences
        difference, remainders, axis_weights = find(centres, half, boxes, rows)
        gave_up = np.zeros(len(rows), bool)
        if self.polynomials is None:
            gave_up = self._hopeless(centres, half, boxes, rows, ~np.isfinite(remainders))[boxes]
            difference[gave_up], remainders[gave_up] = 0.0, 0.0
        centres, half = centres.take(boxes, axis=0), half.take(boxes, axis=0)
        return local_enclosures(
            self._terms.forms(difference), centres, half, remainders, 0.0, axis_weights, gave_up
        )

    def _differences(
        self, centres: Floats, half: Floats, boxes: Ints, rows: Ints, case: Formula | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """Quadratics in ξ with the signs of Z_i − Z_0, their remainders, and the axis weights."""
        centres, half, boxes = used_boxes(centres, half, boxes)
        each = np.arange(len(centres))
        if self.polynomials is not None:
            references, own = self.polynomials.pairs(centres, half, boxes, rows)
        elif self._cells is None and self._formula.variant is None:
            # In one go, as a box's reference shares most of its signals with the other rows.
            firsts = np.searchsorted(boxes, each)
            boxes_with, rows_with = np.insert(boxes, firsts, each), np.insert(rows, firsts, 0)
            both = self._models(
                centres, half, boxes_with, rows_with, np.zeros(len(rows_with)), case
            )
            references = Models._make(x[rows_with == 0] for x in both)
            own = Models._make(x[rows_with > 0] for x in both)
        else:
            usual = self._models if self._cells is None else self._cells.models
            references = self._either(usual, centres, half, each, 0 * each, np.zeros(len(each)))
            own = self._either(usual, centres, half, boxes, rows, references.bounds[boxes, LEAST])
        out = np.empty(own.quadratics.shape), np.empty(len(rows)), np.empty(own.changes.shape)
        # A program's enclosure drops its slopes on a wide box, so no axis may get a low weight.
        least_weight = _LEAST_WEIGHT * self._runs_program
        _subtract(own, references, boxes, half, least_weight, out)
        return out

    def _by_cases(
        self, centres: Floats, half: Floats, boxes: Ints, rows: Ints
    ) -> tuple[Floats, Floats, Floats]:
        """The same, trying both signs of each open switch where there are few.

        D_i is affine in each, so it has a sign if it has that sign in every case. If one switch
        alone decides, D_i has the sign of that switch's argument, or the opposite.
        """
        centres, half, boxes = used_boxes(centres, half, boxes)
        space = OverBoxes(self._maps, centres, half, np.zeros(1, np.int64), self._degree)
        self._formula.signals(space, self._signs[:1])
        assert space.last_run is not None
        opens, switches = space.last_run.open_switches[boxes], space.last_run.first_switch[boxes]
        few = (opens > 0) & (opens <= FEW_SWITCHES)
        difference, remainders = np.zeros((len(rows), self._terms.count(2))), np.ones(len(rows))
        axis_weights = np.ones((len(rows), self._terms.d))
        if not few.all():
            plain = self._differences(centres, half, boxes[~few], rows[~few])
            difference[~few], remainders[~few], axis_weights[~few] = plain
        signs = np.zeros((1 << FEW_SWITCHES, len(rows)))
        for case in range(len(signs)):
            own = few & (case < 1 << opens.clip(max=FEW_SWITCHES))
            signs[case] = signs[case % 2]  # for boxes with one switch only
            if own.any():
                formula = _Case(self._formula, case)
                found, radius, _ = self._differences(centres, half, boxes[own], rows[own], formula)
                radius = (radius + np.abs(found[:, 1:]).sum(axis=1)) * SAFETY  # as |ξ| ≤ 1
                signs[case, own] = 1.0 * (found[:, 0] > radius) - (found[:, 0] < -radius)
        even = few & (signs[0] != 0.0) & (signs == signs[0]).all(axis=0)
        difference[even, 0], remainders[even] = signs[0, even], 0.0
        decides = (opens == 1) & (signs[0] * signs[1] < 0.0)
        scales = powers_of_two_above(np.abs(switches[decides, FIRST:]).max(axis=1))
        difference[decides] = switches[decides, FIRST:] * (signs[1, decides] / scales)[:, None]
        remainders[decides] = switches[decides, REMAINDER] / scales
        return difference, remainders, axis_weights

    def _either(
        self,
        usual: Callable[..., Models],
        centres: Floats,
        half: Floats,
        boxes: Ints,
        rows: Ints,
        enough: Floats,
    ) -> Models:
        """As `_models`, by the `usual` way; but from the data where the formula's variant applies.

        The rows are all 0, which needs no variant, or else none is.
        """
        variant = self._formula.variant
        if variant is None:
            return usual(centres, half, boxes, rows, enough)
        applies = variant.applies(self._frame.to_parameters(centres))[boxes]
        special = functools.partial(self._models, variant=variant if rows.any() else None)
        parts = [
            way(*used_boxes(centres, half, boxes[own]), rows[own], enough[own])
            for own, way in ((~applies, usual), (applies, special))
            if own.any()
        ]
        back = np.argsort(np.argsort(applies, kind="stable"))
        return Models._make(np.concatenate(part)[back] for part in zip(*parts, strict=True))

    def _hopeless(
        self, centres: Floats, half: Floats, boxes: Ints, rows: Ints, failed: Bools
    ) -> Bools:
        """The narrow boxes on which most models fail, and would fail at the very centre too."""
        counts = np.bincount(boxes, 2.0 * failed - 1.0, len(centres))
        hopeless = (counts > 0.0) & (half.max(axis=1) < NARROW)
        if hopeless.any():
            suspects = np.flatnonzero(failed & hopeless[boxes])
            firsts = suspects[np.unique(boxes[suspects], return_index=True)[1]]
            points = centres, 2.0**-30 * half, boxes[firsts], rows[firsts], np.zeros(len(firsts))
            _, bounds, changes = self._either(self._models, *points)
            # A centre beyond a program's domain is no such sign: splitting finds the domain's edge.
            undefined = np.isnan(changes).any(axis=1) & self._runs_program
            hopeless[boxes[firsts]] = ~(np.isfinite(bounds[:, MOST]) | undefined)
        return hopeless


@dataclass
class _Case(Formula):
    """A formula whose open switches have the signs that the bits of `case` give."""

    formula: Formula
    case: int

    def signals(self, space: Any, signs: Ints) -> list[Any]:
        space.case = self.case
        return self.formula.signals(space, signs)


@kernel
def _subtract(
    own: Models,
    references: Models,
    boxes: Ints,
    half: Floats,
    least_weight: float,
    out: tuple[Floats, Floats, Floats],
) -> None:
    """Fill `out` with the model of each difference from its box's reference, as `_differences`."""
    (quadratics, bounds, changes), (difference, remainders, axis_weights) = own, out
    for k in range(len(boxes)):
        quadratic, bound = references.quadratics[boxes[k]], references.bounds[boxes[k]]
        # Where the ranges are apart, a constant of the right sign serves the engine as well.
        verdict = 1.0 * (bounds[k, LEAST] > bound[MOST]) - (bounds[k, MOST] < bound[LEAST])
        size = fastest = 0.0
        for c in range(len(quadratic)):
            difference[k, c] = verdict * (c == 0) if verdict else quadratics[k, c] - quadratic[c]
            size += abs(difference[k, c])
        # The subtraction rounds each coefficient.
        remainders[k] = 0.0 if verdict else bounds[k, ABOVE] + bound[ABOVE] + EPS * size
        # Where the signals vary too much, weight the axes along which they change fastest.
        for j in range(half.shape[1]):
            fastest = max(fastest, changes[k, j] / half[boxes[k], j])
        for j in range(half.shape[1]):
            rate = changes[k, j] / half[boxes[k], j] / fastest
            varies = bounds[k, VARIATION] != 0.0 and rate <= 1.0
            axis_weights[k, j] = max(rate, least_weight) if varies else 1.0
