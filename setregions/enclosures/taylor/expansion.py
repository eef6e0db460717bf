"""From the polynomial moments of a cell to a quadratic model of Z on a box within it."""

from typing import Any, NamedTuple

import numpy as np

from setregions.arithmetic.monomials import Monomials
from setregions.arithmetic.rounding import SAFETY, gamma
from setregions.enclosures.taylor.cell_moments import Sums
from setregions.enclosures.taylor.projection import BOUNDS, needs, project
from setregions.enclosures.taylor.statistics import Places, even_out
from setregions.runtime.arrays import Bools, Floats, Ints
from setregions.runtime.compiler.compiled import kernel, large_kernel
from setregions.runtime.compiler.lanes import WIDTH, Lanes, as_lanes, lane_space, load, store


class _Plan(NamedTuple):
    steps: Ints
    """[step, (term, term, variable)]: Horner's scheme adds centre·second to the first."""
    factors: Ints
    """[monomial, (an earlier one, variable)], of which it is the product."""
    terms: Ints
    """[term, (signal, signal, monomial, its number on a box or −1)]."""


class Expansion:
    """For polynomials whose `terms` are as in `CellMoments`. Each divisor of a term is one too."""

    def __init__(
        self, terms: Ints, rounding: float, box_terms: Monomials, kept_degree: int
    ) -> None:
        rows, d = [*map(tuple, terms.tolist())], box_terms.d
        number = {row: k for k, row in enumerate(rows)}

        def lowered(row: tuple[int, ...], place: int) -> tuple[int, ...]:
            return (*row[:place], row[place] - 1, *row[place + 1 :])

        steps = sorted(
            (row[:2], j, done, -row[2 + j], number[lowered(row, 2 + j)], number[row])
            for row in rows
            for j in range(d)
            for done in range(row[2 + j])
        )
        powers = {x: k for k, x in enumerate(sorted({row[2:] for row in rows}))}
        lasts = [int(np.argmax(x)) for x in powers]
        factors = [(powers.get(lowered(x, j), 0), j) for x, j in zip(powers, lasts, strict=True)]
        kept = box_terms.exponents[: box_terms.count(kept_degree)].tolist()
        on_box = {tuple(x): k for k, x in enumerate(kept)}
        self._plan = _Plan(
            np.array([(*step[4:], step[1]) for step in steps]),
            np.array(factors),
            np.array([(*row[:2], powers[row[2:]], on_box.get(row[2:], -1)) for row in rows]),
        )
        signals, degree = int(terms[:, 1].max()) + 1, int(terms[:, 2:].sum(axis=1).max())
        added, work = needs(signals - 1, box_terms, kept_degree)
        # For each variable, a term meets 3·degree roundings in Horner's scheme. Each of its factors
        # brings the two roundings of a centre, or that of a half-width and of a product.
        self._rounding = (rounding + gamma((3 * d + 2) * degree + 1) + added) * SAFETY
        counts = len(rows), signals**2, signals, signals, d, d, 1, len(powers)
        given = [*((x,) for x in counts), (signals, signals, len(kept)), (signals, signals)]
        self._shapes, self._terms = (given, [(box_terms.count(2),), (BOUNDS,)], work), box_terms
        self.seconds = 2.5e-6 + 2e-10 * (len(steps) + 2 * len(rows) + 2 * signals**3 * len(kept))
        """The nominal work for one model, with the engine's share."""

    def models(
        self, sums: Sums, places: Places, growth: Floats, enough: Floats
    ) -> tuple[Floats, Floats]:
        """Quadratics and bounds, as in `Models`. `growth` bounds 1 + ‖w‖₁ on each box."""
        members, growth = places.members, growth[places.boxes, None] * SAFETY
        dropped = sums.dropped.reshape(len(sums.dropped), -1)[members] * growth**2
        sums = Sums(sums.coefficients, dropped, *(x[members] * growth for x in sums[2:]))
        found = np.empty((len(members), self._terms.count(2))), np.empty((len(members), BOUNDS))
        space = tuple(lane_space(*shapes) for shapes in self._shapes)
        limits, numbers = enough.reshape(-1, 1).copy(), np.arange(len(members))
        tables = self._plan, self._terms.tables
        _model(sums, self._rounding, limits, places, numbers, *tables, space, found)
        return found


@large_kernel
@kernel
def _model(
    sums: Sums,
    rounding: float,
    limits: Floats,
    places: Places,
    numbers: Ints,
    plan: _Plan,
    terms: tuple[Ints, Ints, Bools, Bools],
    space: tuple[Any, ...],
    models: tuple[Floats, Floats],
) -> None:
    given, found, scratch = space
    values, beyond, sizes, errors, centre, half, enough, scales, moment, dropped = as_lanes(given)
    (quadratic, bounds), work = as_lanes(found), as_lanes(scratch)
    for first in range(0, len(numbers), WIDTH):
        load(sums.coefficients, places.members, first, values)
        load(sums.dropped, numbers, first, beyond)
        load(sums.sizes, numbers, first, sizes)
        load(sums.errors, numbers, first, errors)
        load(limits, numbers, first, enough)
        load(places.centres, places.boxes, first, centre)
        load(places.half, places.boxes, first, half)
        _move(values, centre, half, plan, scales)
        _cut_off(values, beyond, plan, moment, dropped)
        signals = moment, moment, dropped, sizes, errors
        project(signals, False, enough[0], rounding, terms, work, quadratic, bounds)
        even_out(quadratic, bounds)
        store(found[0], first, models[0])
        store(found[1], first, models[1])


@kernel
def _move(values: Lanes, centre: Lanes, half: Lanes, plan: _Plan, scales: Lanes) -> None:
    """Substitute centre + half·ξ for the variables, in place."""
    steps, factors, terms = plan
    for k in range(len(steps)):
        lower, higher = np.uint64(steps[k, 0]), np.uint64(steps[k, 1])
        values[lower] += values[higher] * centre[np.uint64(steps[k, 2])]
    scales[0] = 1.0
    for k in range(1, len(factors)):
        scales[k] = scales[factors[k, 0]] * half[factors[k, 1]]
    for k in range(len(terms)):
        values[k] *= scales[terms[k, 2]]


@kernel
def _cut_off(values: Lanes, beyond: Lanes, plan: _Plan, moment: Lanes, dropped: Lanes) -> None:
    """Keep the terms of low degree, and add the others' sizes to what the cell had dropped."""
    count, _, width = moment.shape
    for j in range(count):
        for k in range(j, count):
            dropped[j, k] = beyond[j * count + k]
            for c in range(width):
                moment[j, k, c] = 0.0
    for term in range(len(values)):
        j, k, c = plan.terms[term, 0], plan.terms[term, 1], plan.terms[term, 3]
        if c < 0:
            dropped[j, k] += abs(values[term])
        else:
            moment[j, k, c] = values[term]
    for j in range(count):
        for k in range(j, count):
            dropped[k, j] = dropped[j, k] = dropped[j, k] * SAFETY
            for c in range(width):
                moment[k, j, c] = moment[j, k, c]
