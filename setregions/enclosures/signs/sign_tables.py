"""Kernels that find which planes cross a box, and the verdict for each of their signs."""

import math
from typing import NamedTuple

from setregions.arithmetic.rounding import SAFETY
from setregions.enclosures.signs.search import (
    ALL_NODES,
    NEED,
    NODES,
    VARIABLES,
    Problem,
    roundoff_of,
    search,
)
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.compiler.lanes import WIDTH, add_product, lane_sum, stretch, where

FEW = 3  # planes whose signs are all tried
MOST_VARIABLES = 128  # open signs that are followed one by one; the rest are lumped by coordinate
# Entries of a box's table besides +1 (member) and −1 (not).
UNSURE, UNKNOWN, GAVE_UP = 0, 2, 3
CROSSED = 2  # the sign of a sample whose plane crosses the box
# Sums in `parts`: of the settled samples, of the lumped ones, of none, then each crossing plane's
# at signs −1 and +1.
SETTLED, _LUMP, _ZERO, _PLANES = range(4)
PARTS = _PLANES + 2 * FEW
_RELAXED = -1  # the state in which all crossing planes are left open


class Samples(NamedTuple):
    """The oriented samples."""

    columns: Floats
    """Each one's row of the basis."""
    signs: Ints
    forced: Ints
    flips: Ints
    """The number of its flip, or −1."""
    plane: Ints
    family: Ints


@kernel
def signs_on(
    rows: Floats, centre: Floats, half: Floats, error: float, work: Floats, signs: Ints
) -> None:
    """The sign of each residual on a box. `error` covers this rounding too."""
    value, swing, n = work[0], work[1], len(signs)
    for t in range(n):
        value[t], swing[t] = rows[0, t], error
    for j in range(len(centre)):
        row, middle, width = rows[1 + j], centre[j], half[j]
        for t in range(n):
            value[t] += row[t] * middle
            swing[t] += abs(row[t]) * width
    for t in range(n):
        signs[t] = 1 if value[t] > swing[t] else -1 if value[t] < -swing[t] else CROSSED


@kernel
def _value(samples: Samples, t: int, sign: int) -> int:
    """What a sample adds to the sums; nothing if it is open, or free to flip."""
    if abs(sign) != 1 or samples.flips[t] >= 0:
        return 0
    return samples.forced[t] if samples.forced[t] else sign


@kernel
def _add(sums: Floats, samples: Samples, t: int, weight: float) -> None:
    signs = samples.signs[t]
    for k in range(len(sums)):
        step, row = weight * samples.columns[t, k], sums[k]
        for i in range(len(row)):
            row[i] += step * signs[i]


@kernel
def move_sums(samples: Samples, chosen: Ints, old: Ints, sums: Floats, new: Ints) -> None:
    """Give the chosen samples new signs."""
    for u in range(len(chosen)):
        if new[u] != old[u]:
            t = chosen[u]
            _add(sums, samples, t, 1.0 * (_value(samples, t, new[u]) - _value(samples, t, old[u])))
            old[u] = new[u]


@kernel
def _fill(target: Floats, source: Floats, weight: float, keep: float) -> None:
    for k in range(len(target)):
        for i in range(target.shape[1]):
            target[k, i] = keep * target[k, i] + weight * source[k, i]


@kernel
def _variable(problem: Problem, direction: Floats, coefficients: Floats, lump: Floats) -> None:
    """Add a term that is only known to lie in ±coefficients·direction."""
    numbers, m = problem.numbers, len(coefficients)
    v = numbers[VARIABLES]
    if v < len(problem.weights) + MOST_VARIABLES:
        for k in range(len(direction)):
            problem.directions[v, k] = direction[k]
        for i in range(m):
            problem.coefficients[v, i] = coefficients[i]
        numbers[VARIABLES] += 1
    else:
        for k in range(len(direction)):
            size = abs(direction[k])
            for i in range(m):
                lump[k, i] += abs(coefficients[i]) * size  # exact, on the samples' grid


@kernel
def _relax(problem: Problem, samples: Samples, opened: Ints, lump: Floats, work: Floats) -> None:
    """Leave the signs of the opened samples open."""
    columns, signs, forced, flips, _, family = samples
    start, numbers, m = problem.sums[0, 0], problem.numbers, lump.shape[1]
    running, least, most, even = work[0, :m], work[1, :m], work[2, :m], work[3]
    _fill(lump, lump, 0.0, 0.0)
    for k in range(len(lump)):
        even[k] = 0.0  # the part of the lump that all rows share
    first = 0
    while first < len(opened):
        t, stop = opened[first], first + 1
        while stop < len(opened) and family[opened[stop]] == family[t]:
            stop += 1
        if stop == first + 1:
            halved = (
                forced[t] != 0 or flips[t] >= 0
            )  # these are 0 on their plane, and else the same
            if flips[t] >= 0:
                problem.weights[flips[t], 0] = 0.5
            elif halved:
                _add(start, samples, t, 0.5 * forced[t])
            weight = 0.5 if halved else 1.0
            if numbers[VARIABLES] == len(problem.weights) + MOST_VARIABLES:
                for k in range(len(lump)):
                    even[k] += weight * abs(columns[t, k])
                first = stop
                continue
            for i in range(m):
                running[i] = signs[t, i] * weight
        else:
            # Parallel planes are crossed in order: the first few have sign −1, and the rest +1.
            # So each row's total lies between the extremes of its running sum.
            for i in range(m):
                running[i] = least[i] = most[i] = 0.0
            for place in range(first, stop):
                row = signs[opened[place]]
                for i in range(m):
                    running[i] += row[i]
                    least[i], most[i] = min(least[i], running[i]), max(most[i], running[i])
            for k in range(len(start)):
                for i in range(m):
                    start[k, i] += (running[i] - least[i] - most[i]) * columns[t, k]
            for i in range(m):
                running[i], least[i] = most[i] - least[i], 0.0
            least[0], running[0] = running[0], 0.0  # row 0 varies apart from the others
            _variable(problem, columns[t], least, lump)
        _variable(problem, columns[t], running, lump)
        first = stop
    if numbers[VARIABLES] == len(problem.weights) + MOST_VARIABLES:
        for k in range(len(lump)):
            for reference in (False, True):
                v = numbers[VARIABLES]
                for j in range(len(lump)):
                    problem.directions[v, j] = j == k
                for i in range(m):
                    size = (lump[k, i] + even[k]) * SAFETY  # covers the addition
                    problem.coefficients[v, i] = size if (i == 0) == reference else 0.0
                numbers[VARIABLES] += 1


@kernel
def _list_planes(
    plane: Ints, chosen: Ints, signs: Ints, opened: Ints, crossing: Ints
) -> tuple[int, int]:
    """List the crossed samples, and one of each of the first planes; count both, up to FEW + 1."""
    for k in range(FEW):
        crossing[k] = -1
    count = planes = 0
    for u in range(len(signs)):
        if signs[u] == CROSSED:
            t = opened[count] = chosen[u]
            count += 1
            known = planes > FEW
            for k in range(0 if known else planes):
                known |= plane[crossing[k]] == plane[t]
            if not known:
                if planes < FEW:
                    crossing[planes] = t
                planes += 1
    return count, planes


@kernel
def _sum_planes(samples: Samples, opened: Ints, crossing: Ints, parts: Floats) -> None:
    plane = samples.plane
    for k in range(len(crossing)):
        for side in range(2):
            part = parts[_PLANES + 2 * k + side]
            _fill(part, part, 0.0, 0.0)
            for t in opened:
                if plane[t] == plane[crossing[k]]:
                    _add(part, samples, t, 1.0 * _value(samples, t, 2 * side - 1))


@kernel
def _stride(k: int) -> int:
    """A state's number has one ternary digit for each plane, the first leading."""
    stride = 1
    for _ in range(k + 1, FEW):
        stride *= 3
    return stride


@kernel
def _part(state: int, k: int, planes: int) -> int:
    """Which sums plane k adds in this state."""
    digit = state // _stride(k) % 3
    return _PLANES + 2 * k + digit // 2 if digit != 1 and k < planes else _ZERO


@kernel
def _plain_verdict(
    parts: Floats, planes: int, state: int, need: int, off: float, skew: float
) -> int:
    """The verdict in one state, if nothing is free to flip. The sums are exact."""
    _, p, m = parts.shape
    a, b, c = _part(state, 0, planes), _part(state, 1, planes), _part(state, 2, planes)
    reference = 0.0
    for k in range(p):
        reference += (parts[SETTLED, k, 0] + parts[a, k, 0] + parts[b, k, 0] + parts[c, k, 0]) ** 2
    # This holds for rows whose square is up to 1 larger. Longer ones are above S_0 all the more.
    roundoff = roundoff_of(math.sqrt(reference + 2.0), off, skew, p + 4)
    sure = below = zero = stretch(parts, _ZERO * p * m, 0)
    for first in range(1, m, WIDTH):
        value = zero
        for k in range(p):
            start, count = k * m + first, m - first
            total = stretch(parts, SETTLED * p * m + start, count)
            total += stretch(parts, a * p * m + start, count)
            total += stretch(parts, b * p * m + start, count)
            total += stretch(parts, c * p * m + start, count)
            value = add_product(value, total, total)
        sure += where(value > reference + roundoff, 1.0, 0.0)
        below += where(value < reference - roundoff, 1.0, 0.0)
    if not roundoff < 1.0:
        return UNSURE
    lanes = (m - 2 + WIDTH) // WIDTH * WIDTH  # those past the last row hold 0, and are never sure
    return 1 if lane_sum(sure) >= need else -1 if lanes - lane_sum(below) < need else UNSURE


@kernel
def _set_state(
    problem: Problem, samples: Samples, opened: Ints, crossing: Ints, parts: Floats, state: int
) -> None:
    """Add the crossing planes, each with its sign in this state."""
    flips, plane = samples.flips, samples.plane
    for k in range(len(crossing)):
        part = _part(state, k, len(crossing))
        if part != _ZERO:
            _fill(problem.sums[0, 0], parts[part], 1.0, 1.0)
        for t in opened:
            if flips[t] >= 0 and plane[t] == plane[crossing[k]]:
                problem.weights[flips[t], 0] = part != _ZERO


@kernel
def _explaining(table: Ints, state: int) -> int:
    """One bit for each plane whose sign alone may account for the verdict in this state."""
    bits = 0
    for k in range(FEW):
        alone = table[state // _stride(k) % 3 * _stride(k)]
        bits |= (abs(alone * table[state]) != 1 or alone == table[state]) << k
    return bits


@kernel
def judge_boxes(
    problem: Problem,
    samples: Samples,
    places: tuple[Ints, Floats, Floats, Floats, Floats],
    limits: tuple[float, float, int],
    space: tuple[Ints, Floats, Ints, Floats, Floats],
    tables: Ints,
    crossing: Ints,
) -> None:
    """Fill each box's table, and `crossing` with a sample of each of its few planes, or −1.

    Only the chosen samples can change sign. The first row of states has their signs in the settled
    sums.
    """
    chosen, rows, centres, half, errors = places
    states, work, listed, parts, row_work = space
    weights, numbers, (off, skew, most_nodes) = problem.weights, problem.numbers, limits
    for box in range(len(centres)):
        signs_on(rows, centres[box], half[box], errors[box], work, states[1])
        move_sums(samples, chosen, states[0], parts[SETTLED], states[1])
        count, planes = _list_planes(samples.plane, chosen, states[1], listed, crossing[box])
        opened, few, table = listed[:count], crossing[box, : min(planes, FEW)], tables[box]
        for v in range(len(weights)):
            weights[v, 0] = 1.0
        is_plain = not len(weights)
        state, possible = 0 if is_plain and planes < FEW else _RELAXED, (1 << FEW) - 1
        numbers[ALL_NODES] += is_plain
        while state < len(table):
            verdict = UNSURE
            if state == 0:
                _sum_planes(samples, opened, few, parts)
            if is_plain and state != _RELAXED:
                verdict = _plain_verdict(parts, planes, state, numbers[NEED], off, skew)
            if verdict == UNSURE:
                _fill(problem.sums[0, 0], parts[SETTLED], 1.0, 0.0)
                numbers[VARIABLES] = len(weights)
                if state == _RELAXED:
                    _relax(problem, samples, opened, parts[_LUMP], row_work)
                    verdict = UNKNOWN
                else:
                    _set_state(problem, samples, opened, few, parts, state)
                inner, outer = search(problem, off, skew, most_nodes)
                if inner == math.inf or outer == -math.inf:
                    verdict = 1 if inner == math.inf else -1
                elif numbers[NODES] > most_nodes:
                    verdict = GAVE_UP
            if verdict == UNKNOWN and planes <= FEW:
                state = 0
                continue
            whole = state == _RELAXED or planes == 0
            start, stop = (0, len(table)) if whole else (state, state + _stride(planes - 1))
            for same in range(start, stop):
                table[same] = verdict
            if not whole:
                possible &= _explaining(table, state)
            state = stop
            if not possible:  # several planes matter, so the box must be split
                for same in range(len(table)):
                    table[same] = UNKNOWN
                break


@kernel
def _lone_plane(table: Ints) -> int:
    """A plane that alone decides a box, or −1."""
    possible, uniform = (1 << FEW) - 1, True
    for state in range(len(table)):
        possible *= abs(table[state]) == 1
        uniform &= table[state] == table[0]
    for state in range(0 if uniform else len(table)):
        possible &= _explaining(table, state)
    for k in range(FEW):
        if possible >> k & 1:
            return k
    return -1


@kernel
def cut_along_planes(
    tables: Ints,
    crossing: Ints,
    rows: Floats,
    centres: Floats,
    half: Floats,
    errors: Floats,
    normals: Floats,
    numbers: Floats,
) -> None:
    """Fill in the `Cuts`, which start as zeros. `errors` covers the rounding here."""
    middle, unknown, roundoff, beyond = numbers[0], numbers[1], numbers[2], numbers[3]
    for box in range(len(tables)):
        k = _lone_plane(tables[box])
        if k < 0:
            unknown[box] = 1.0
            continue
        below, on, above = tables[box, 0], tables[box, _stride(k)], tables[box, 2 * _stride(k)]
        if below == on == above:
            middle[box] = on
            continue
        t = crossing[box, k]
        middle[box], roundoff[box] = above * rows[0, t], errors[box]
        beyond[box] = above if below == above else 0
        for j in range(half.shape[1]):
            middle[box] += above * rows[1 + j, t] * centres[box, j]
            normals[box, j] = -above * rows[1 + j, t] * half[box, j]
