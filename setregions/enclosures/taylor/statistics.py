"""From moments to a quadratic model of Z over a box: a squared projection, or an inner product."""

import math
from typing import Any, NamedTuple

import numpy as np

from setregions.arithmetic.monomials import Monomials
from setregions.arithmetic.products import writable
from setregions.arithmetic.rounding import EPS, SAFETY, gamma
from setregions.enclosures.taylor.moments import Moments
from setregions.enclosures.taylor.polynomials import gather, shift, shift_rounding, term_range
from setregions.enclosures.taylor.projection import (
    ABOVE,
    BELOW,
    BOUNDS,
    LEAST,
    MIDDLE,
    MOST,
    VARIATION,
    needs,
    project,
)
from setregions.runtime.arrays import Bools, Floats, Ints
from setregions.runtime.compiler.compiled import kernel, large_kernel
from setregions.runtime.compiler.lanes import (
    WIDTH,
    Lanes,
    as_lanes,
    lane_space,
    load,
    load_symmetric,
    store,
    where,
)

# With so many axes, a signal's slope counts only this much beside its curvature.
_MANY_AXES, _LINEAR_SHARE = 4, 0.4


class Models(NamedTuple):
    """For each member of a batch, a quadratic in ξ and its bounds, with BELOW = −ABOVE."""

    quadratics: Floats
    bounds: Floats
    changes: Floats
    """For each variable, its largest relative change to a signal."""

    @classmethod
    def unknown(cls, count: int, terms: Monomials) -> "Models":
        """Models that say nothing."""
        bounds = np.zeros((count, BOUNDS))
        bounds[:, [BELOW, ABOVE, LEAST, MOST]] = -np.inf, np.inf, -np.inf, np.inf
        return cls(np.zeros((count, terms.count(2))), bounds, np.ones((count, terms.d)))


class Places(NamedTuple):
    """Model k is of the moments members[k], on the box centres[boxes[k]] ± half[boxes[k]]."""

    members: Ints
    boxes: Ints
    centres: Floats
    half: Floats


def statistic(
    projects: bool,
    moments: Moments,
    terms: Monomials,
    enough: Floats,
    places: Places | None = None,
    degree: int | None = None,
) -> Models:
    """Model Z, unless it stays below `enough`. `places` are for polynomials over the unit box.

    For a projection, inner products can be cut off at a `degree`, which saves time.
    """
    grams, starts, _, _, rounding = moments
    size, signals, d, kept = grams.shape[1], len(starts) - 1, terms.d, terms.count(2)
    widest = int((starts[1:] - starts[:-1]).max())
    own_degree = int(terms.degrees[widest - 1])
    if places is None:
        places = Places(np.arange(len(grams)), np.empty(0, np.int64), *np.empty((2, 0, d)))
    else:
        rounding = (rounding + shift_rounding(own_degree, widest)) * SAFETY
    whole = 2 * max(own_degree, 1)  # which holds all products of two signals
    degree = degree or whole
    width, (added, shapes) = terms.count(degree), needs(signals - 1, terms, degree)
    added += gamma(terms.count(whole) - width)  # `gather` adds as many products as ever
    # An inner product's term passes through the sum in a coefficient, and that over the monomials.
    rounding += added if projects else gamma(2 * width + 4)
    given = [(size, size), (signals,), (size,), (d,), (d,), (1,)]
    derived = [(widest, widest), (signals, signals, width), (signals, signals, widest)]
    derived += [(signals, signals), (signals,)]
    space = lane_space(*given, *derived), lane_space((kept,), (BOUNDS,), (d,)), lane_space(*shapes)
    models = Models._make(np.empty((len(enough), columns)) for columns in (kept, BOUNDS, d))
    moments, places = moments._replace(rounding=rounding), Places._make(map(writable, places))
    limits, numbers = enough.reshape(-1, 1).copy(), np.arange(len(enough))
    _model(projects, moments, limits, places, numbers, terms.tables, space, models)
    return models


@large_kernel
@kernel
def _model(
    projects: bool,
    moments: Moments,
    limits: Floats,
    places: Places,
    numbers: Ints,
    terms: tuple[Ints, Ints, Bools, Bools],
    space: tuple[Any, Any, Any],
    models: Models,
) -> None:
    members, starts, rounding = places.members, moments.starts, moments.rounding
    product, _, is_square, _ = terms
    given, found, scratch = space
    gram, errors, lengths, centre, half, enough, expansion, moment, cross, dropped, sizes = (
        as_lanes(given)
    )
    quadratic_lanes, bound_lanes, change_lanes = found
    (quadratic, bounds, changes), work = as_lanes(found), as_lanes(scratch)
    for first in range(0, len(members), WIDTH):
        load_symmetric(moments.grams, members, first, gram)
        load(moments.errors, members, first, errors)
        load(moments.lengths, members, first, lengths)
        load(limits, numbers, first, enough)
        if len(places.boxes):
            load(places.centres, places.boxes, first, centre)
            load(places.half, places.boxes, first, half)
            shift(gram, errors, lengths, starts, centre, half, terms, expansion)
        gather(gram, starts, product, moment, dropped)
        _measure(lengths, starts, product, sizes, changes)
        if projects:
            _cross(gram, starts, cross)
            signals = moment, cross, dropped, sizes, errors
            project(signals, True, enough[0], rounding, terms, work, quadratic, bounds)
        else:
            _correlate(moment[1, 0], sizes, errors, rounding, is_square, quadratic, bounds)
        even_out(quadratic, bounds)
        store(quadratic_lanes, first, models.quadratics)
        store(bound_lanes, first, models.bounds)
        store(change_lanes, first, models.changes)


@kernel
def _cross(gram: Lanes, starts: Ints, cross: Lanes) -> None:
    """Pick out Ψ₀ᵀΨ."""
    for j in range(len(cross)):
        for k in range(len(cross)):
            for c in range(cross.shape[2]):
                cross[j, k, c] = 0.0
            for c in range(starts[k + 1] - starts[k]):
                cross[j, k, c] = gram[starts[k] + c, starts[j]]


@kernel
def _measure(lengths: Lanes, starts: Ints, product: Ints, sizes: Lanes, changes: Lanes) -> None:
    """Add up the lengths of each signal's coefficients, and find the `changes` of `Models`."""
    for j in range(len(changes)):
        changes[j] = 0.0
    for signal in range(len(sizes)):
        sizes[signal] = 0.0
        for a in range(starts[signal], starts[signal + 1]):
            sizes[signal] += lengths[a]
        for j in range(len(changes) if starts[signal + 1] - starts[signal] > 1 else 0):
            first = starts[signal]
            change, square = lengths[first + 1 + j] / lengths[first], first + product[1 + j, 1 + j]
            if len(changes) >= _MANY_AXES and square < starts[signal + 1]:
                bend = math.sqrt(lengths[square] / lengths[first])
                change = _LINEAR_SHARE * change + where(bend < change, bend, change)
            elif len(changes) >= _MANY_AXES:
                change = _LINEAR_SHARE * change
            larger = where(change > changes[j], change, changes[j])
            changes[j] = where(change == change, larger, math.nan)


@kernel
def _correlate(
    moment: Lanes,
    sizes: Lanes,
    errors: Lanes,
    rounding: float,
    is_square: Bools,
    quadratic: Lanes,
    bounds: Lanes,
) -> None:
    """Model the inner product of two signals. Cauchy–Schwarz bounds their remainders' part."""
    for c in range(len(quadratic)):
        quadratic[c] = moment[c]
    below, above = term_range(moment, len(quadratic), len(moment), is_square)
    a, b = sizes[0], sizes[1]
    error = (a * errors[1] + errors[0] * (b + errors[1]) + rounding * a * b) * SAFETY
    bounds[BELOW], bounds[ABOVE] = below - error, above + error
    bounds[LEAST], bounds[MOST] = -math.inf, math.inf
    bounds[VARIATION], bounds[MIDDLE] = 0.0, quadratic[0]


@kernel
def even_out(quadratic: Lanes, bounds: Lanes) -> None:
    """Centre the remainder, and narrow the range. A narrow range replaces a poor model."""
    least, most = bounds[LEAST], bounds[MOST]
    good = bounds[ABOVE] - bounds[BELOW] < most - least
    below, above = where(good, bounds[BELOW], least), where(good, bounds[ABOVE], most)
    swing = 0.0
    for c in range(1, len(quadratic)):
        quadratic[c] = where(good, quadratic[c], 0.0)
        swing += abs(quadratic[c])
    middle = quadratic[0] = where(good, quadratic[0], 0.0) + 0.5 * (below + above)
    # The EPS terms cover the sums that give the middle, and those that give the range.
    radius = (0.5 * (above - below) + EPS * (abs(middle) + abs(below) + abs(above))) * SAFETY
    swing = (swing + radius + EPS * abs(middle)) * SAFETY
    bounds[BELOW], bounds[ABOVE] = -radius, radius
    bounds[LEAST] = where(middle - swing > least, middle - swing, least)
    bounds[MOST] = where(middle + swing < most, middle + swing, most)
