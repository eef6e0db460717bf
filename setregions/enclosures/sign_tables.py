"""Kernels that find which planes cross a box, and the verdict for each of their signs."""

import math

from setregions.arithmetic.arrays import Floats, Ints
from setregions.arithmetic.compiled import kernel
from setregions.arithmetic.rounding import SAFETY
from setregions.enclosures.flip_search import NODES, VARIABLES, Arrays, search

FEW = 3  # planes whose signs are all tried
MOST_VARIABLES = 128  # open signs that are followed one by one; the rest are lumped by coordinate
# Entries of a box's table besides +1 (member) and −1 (not).
DOUBT, UNKNOWN, GAVE_UP = 0, 2, 3
_OPEN = 2  # the sign of a sample whose plane crosses the box
# Sums in `parts`: of the settled samples, of the lumped ones, then each crossing plane's at signs
# −1 and +1.
_SETTLED, _LUMP, _PLANES = 0, 1, 2

# For each sample: basis row, signs, fold, number of its flip or −1, plane, family.
Samples = tuple[Floats, Ints, Ints, Ints, Ints, Ints]
Limits = tuple[float, float, int]


@kernel
def signs_on(
    rows: Floats, centre: Floats, reach: Floats, error: float, work: Floats, signs: Ints
) -> None:
    """The sign of each residual on a box. `error` covers this rounding too."""
    value, swing, n = work[0], work[1], len(signs)
    for t in range(n):
        value[t], swing[t] = rows[0, t], error
    for j in range(len(centre)):
        row, middle, width = rows[1 + j], centre[j], reach[j]
        for t in range(n):
            value[t] += row[t] * middle
            swing[t] += abs(row[t]) * width
    for t in range(n):
        signs[t] = 1 if value[t] > swing[t] else -1 if value[t] < -swing[t] else _OPEN


@kernel
def _value(samples: Samples, t: int, sign: int) -> int:
    """What a sample adds to the sums; nothing if it is open, or free to flip."""
    if abs(sign) != 1 or samples[3][t] >= 0:
        return 0
    return samples[2][t] if samples[2][t] else sign


@kernel
def _add(sums: Floats, samples: Samples, t: int, weight: float) -> None:
    signs = samples[1][t]
    for k in range(len(sums)):
        step, row = weight * samples[0][t, k], sums[k]
        for i in range(len(row)):
            row[i] += step * signs[i]


@kernel
def _fill(target: Floats, source: Floats, weight: float, keep: float) -> None:
    for k in range(len(target)):
        for i in range(target.shape[1]):
            target[k, i] = keep * target[k, i] + weight * source[k, i]


@kernel
def _verdict(problem: Arrays, limits: Limits, otherwise: int) -> int:
    inner, outer = search(problem, limits[0], limits[1], limits[2])
    if inner == math.inf or outer == -math.inf:
        return 1 if inner == math.inf else -1
    return GAVE_UP if problem[4][NODES] > limits[2] else otherwise


@kernel
def _variable(problem: Arrays, direction: Floats, coefficients: Floats, lump: Floats) -> None:
    """Add a term that is only known to lie in ±coefficients·direction."""
    numbers, m = problem[4], len(coefficients)
    v = numbers[VARIABLES]
    if v < len(problem[3]) + MOST_VARIABLES:
        for k in range(len(direction)):
            problem[1][v, k] = direction[k]
        for i in range(m):
            problem[2][v, i] = coefficients[i]
        numbers[VARIABLES] += 1
    else:
        for k in range(len(direction)):
            size = abs(direction[k])
            for i in range(m):
                lump[k, i] += abs(coefficients[i]) * size  # exact, on the samples' grid


@kernel
def _relax(problem: Arrays, samples: Samples, opened: Ints, lump: Floats, work: Floats) -> None:
    """Leave the signs of the opened samples open."""
    columns, signs, folds, flips, _, family = samples
    start, numbers, m = problem[0][0, 0], problem[4], work.shape[1]
    running, least, most = work[0], work[1], work[2]
    _fill(lump, lump, 0.0, 0.0)
    first = 0
    while first < len(opened):
        t, stop = opened[first], first + 1
        while stop < len(opened) and family[opened[stop]] == family[t]:
            stop += 1
        if stop == first + 1:
            halved = folds[t] != 0 or flips[t] >= 0  # these are 0 on their plane, and else the same
            if flips[t] >= 0:
                problem[3][flips[t], 0] = 0.5
            elif halved:
                _add(start, samples, t, 0.5 * folds[t])
            for i in range(m):
                running[i] = signs[t, i] * (0.5 if halved else 1.0)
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
    if numbers[VARIABLES] == len(problem[3]) + MOST_VARIABLES:
        for k in range(len(lump)):
            for reference in (False, True):
                v = numbers[VARIABLES]
                for j in range(len(lump)):
                    problem[1][v, j] = j == k
                for i in range(m):
                    problem[2][v, i] = lump[k, i] * SAFETY if (i == 0) == reference else 0.0
                numbers[VARIABLES] += 1


@kernel
def _try_signs(
    problem: Arrays,
    samples: Samples,
    opened: Ints,
    crossing: Ints,
    limits: Limits,
    parts: Floats,
    table: Ints,
) -> None:
    """Fill the table: its state number has one ternary digit for each plane, the first leading."""
    start, flips, plane = problem[0][0, 0], samples[3], samples[4]
    used = 0
    while used < FEW and crossing[used] >= 0:
        for side in range(2):
            part = parts[_PLANES + 2 * used + side]
            _fill(part, part, 0.0, 0.0)
            for t in opened:
                if plane[t] == plane[crossing[used]]:
                    _add(part, samples, t, 1.0 * _value(samples, t, 2 * side - 1))
        used += 1
    problem[4][VARIABLES] = len(problem[3])
    repeats = 3 ** (FEW - used)
    for state in range(0, len(table), repeats):
        _fill(start, parts[_SETTLED], 1.0, 0.0)
        for k in range(used):
            digit = state // 3 ** (FEW - 1 - k) % 3
            if digit != 1:
                _fill(start, parts[_PLANES + 2 * k + digit // 2], 1.0, 1.0)
            for t in opened:
                if flips[t] >= 0 and plane[t] == plane[crossing[k]]:
                    problem[3][flips[t], 0] = digit != 1
        verdict = _verdict(problem, limits, DOUBT)
        for same in range(state, state + repeats):
            table[same] = verdict


@kernel
def judge_boxes(
    problem: Arrays,
    samples: Samples,
    places: tuple[Floats, Floats, Floats, Floats],
    limits: Limits,
    space: tuple[Ints, Floats, Ints, Floats, Floats],
    tables: Ints,
    crossing: Ints,
) -> None:
    """Fill each box's table, and `crossing` with a sample of each of its few planes, or −1."""
    rows, centres, reach, errors = places
    states, work, opened, parts, row_work = space
    old, new, plane, weights = states[0], states[1], samples[4], problem[3]
    for box in range(len(centres)):
        signs_on(rows, centres[box], reach[box], errors[box], work, new)
        for k in range(FEW):
            crossing[box, k] = -1
        count = planes = 0
        for t in range(len(new)):
            if new[t] != old[t]:
                change = _value(samples, t, new[t]) - _value(samples, t, old[t])
                _add(parts[_SETTLED], samples, t, 1.0 * change)
                old[t] = new[t]
            if new[t] == _OPEN:
                opened[count] = t
                count += 1
                known = planes > FEW
                for k in range(min(planes, FEW)):
                    known |= plane[crossing[box, k]] == plane[t]
                if not known:
                    if planes < FEW:
                        crossing[box, planes] = t
                    planes += 1
        _fill(problem[0][0, 0], parts[_SETTLED], 1.0, 0.0)
        for v in range(len(weights)):
            weights[v, 0] = 1.0
        problem[4][VARIABLES] = len(weights)
        _relax(problem, samples, opened[:count], parts[_LUMP], row_work)
        verdict = _verdict(problem, limits, UNKNOWN)
        if verdict == UNKNOWN and planes <= FEW:
            _try_signs(problem, samples, opened[:count], crossing[box], limits, parts, tables[box])
        else:
            for state in range(tables.shape[1]):
                tables[box, state] = verdict
