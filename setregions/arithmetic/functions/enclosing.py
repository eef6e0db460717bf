"""Run a `Program` on boxes. One kernel serves every function, so a new one costs no compilation.

Each node gets a polynomial in ξ ∈ [−1, 1]ᵈ with a remainder, and an interval. Both hold
wherever the node is defined, and each tightens the other.
"""

import math
from typing import NamedTuple

import numpy as np

from setregions.arithmetic.functions import program as op
from setregions.arithmetic.functions.elementary import HALF_PI
from setregions.arithmetic.functions.intervals import (
    ONE,
    Interval,
    absolute,
    add,
    arccos,
    arcsin,
    arctan,
    arctan2,
    cosh,
    erf,
    exp,
    expit,
    expm1,
    general_power,
    hypot,
    log,
    log1p,
    multiply,
    negative,
    power,
    power_log,
    reciprocal,
    sine,
    sinh,
    sqrt,
    square,
    tanh,
    widened,
)
from setregions.arithmetic.functions.program import EVERYWHERE, NOWHERE, PERHAPS, Program
from setregions.arithmetic.monomials import monomials
from setregions.arithmetic.rounding import EPS, SAFETY
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.compiler.compiled import kernel, large_kernel
from setregions.runtime.deadline import heed_deadline

# A node's row starts with these, and its coefficients follow.
REMAINDER, LOW, HIGH, FIRST = range(4)
_UNDERFLOW = 2.0**-1060
_NODES_AT_ONCE = 1 << 19
FEW_SWITCHES = 2
"""Up to so many open switches, it pays to try each case."""
AT_CENTRE = -1
"""As a case: each switch has the sign that floating point gives it. That proves nothing."""


class Enclosures(NamedTuple):
    rows: Floats
    """[box, output]: a row as above."""
    defined: Ints
    open_switches: Ints
    """For each box, the number of switches whose sign is open."""
    first_switch: Floats
    """For each box, the row of the first such switch's argument."""


class _Table(NamedTuple):
    d: int
    product: Ints
    ends: Ints
    """For each degree, the number of monomials up to it."""


def boxes_at_once(program: Program) -> int:
    """How many boxes take some tens of milliseconds."""
    return max(_NODES_AT_ONCE // len(program.operations), 1)


def enclose(
    program: Program,
    d: int,
    inputs: Floats,
    errors: Floats,
    case: int | None = None,
    degree: int = 2,
) -> Enclosures:
    """`inputs` is [box, input, coefficient]. Bit k of `case` is the k-th open switch's sign."""
    terms = monomials(d, 2 * degree)
    table = _Table(d, terms.product, np.array([terms.count(k) for k in range(degree + 1)]))
    count, width = len(inputs), FIRST + terms.count(degree)
    rows = np.zeros((count, inputs.shape[1], width))
    rows[..., REMAINDER], rows[..., FIRST:][..., : inputs.shape[2]] = errors, inputs
    outputs, nodes = len(program.outputs), len(program.operations)
    program.require_inputs(inputs.shape[1])
    found = Enclosures(
        np.empty((count, outputs, width)),
        np.empty((count, outputs), np.int8),
        np.zeros(count, np.int64),
        np.zeros((count, width)),
    )
    space = np.empty((nodes + 6, width)), np.empty(nodes, np.int8)
    step = boxes_at_once(program)
    for start in range(0, count, step):
        heed_deadline()
        part = slice(start, start + step)
        own = Enclosures._make(x[part] for x in found)
        _run(program, rows[part], table, case is not None, case or 0, *space, own)
    return found


def at_points(program: Program, points: Floats) -> Enclosures:
    return enclose(program, 0, points[:, :, None], np.zeros(points.shape))


@kernel
def _sizes(row: Floats, d: int) -> tuple[float, float]:
    """The absolute sums of the linear coefficients, and of those of higher degree."""
    linear = quadratic = 0.0
    for c in range(1, 1 + d):
        linear += abs(row[FIRST + c])
    for c in range(FIRST + 1 + d, len(row)):
        quadratic += abs(row[c])
    return linear, quadratic


@kernel
def _finish(row: Floats, remainder: float, known: Interval, d: int) -> None:
    """Store a remainder; then narrow the interval, or drop a polynomial that is worse."""
    linear, quadratic = _sizes(row, d)
    row[REMAINDER] = remainder * SAFETY + _UNDERFLOW
    swing = (linear + quadratic + row[REMAINDER]) * SAFETY
    low, high = known
    if abs(row[FIRST]) + swing < math.inf:
        own = widened(row[FIRST] - swing, row[FIRST] + swing, EPS)
        low, high = max(low, own[0]), min(high, own[1])
    row[LOW], row[HIGH] = low, high
    if not (2.0 * row[REMAINDER] <= high - low and abs(row[FIRST]) + swing < math.inf):
        for c in range(FIRST, len(row)):
            row[c] = 0.0
        row[FIRST] = 0.5 * low + 0.5 * high if high - low < math.inf else 0.0
        row[REMAINDER] = max(high - row[FIRST], row[FIRST] - low) * SAFETY


@kernel
def _product(x: Floats, y: Floats, table: _Table, row: Floats) -> float:
    """Write the product's terms up to the table's degree, and return its remainder."""
    _, product, ends = table
    degree, a, b, dropped = len(ends) - 1, abs(x[FIRST]), 0.0, 0.0
    for c in range(FIRST + 1, len(row)):
        row[c] = x[FIRST] * y[c] + x[c] * y[FIRST]
    row[FIRST] = x[FIRST] * y[FIRST]
    for own in range(1, 1 + degree):
        size, fitting = 0.0, ends[degree - own]
        for k in range(fitting, ends[degree - own + 1]):
            b += abs(y[FIRST + k])
        for j in range(ends[own - 1], ends[own]):
            size += abs(x[FIRST + j])
            for k in range(1, fitting if x[FIRST + j] != 0.0 else 0):
                row[FIRST + product[j, k]] += x[FIRST + j] * y[FIRST + k]
        a, dropped = a + size, dropped + size * b
    b += abs(y[FIRST])
    dropped += (1 << degree) * EPS * (a * b)  # a coefficient sums at most that many products
    return dropped + (a + x[REMAINDER]) * y[REMAINDER] + b * x[REMAINDER]


@large_kernel
@kernel
def _further_derivatives(
    operation: int, x: Interval
) -> tuple[Interval, Interval, Interval, Interval]:
    if operation in (op.SINH, op.COSH):
        value, slope = (sinh(x), cosh(x)) if operation == op.SINH else (cosh(x), sinh(x))
        return value, slope, value, slope
    if operation == op.EXPIT:
        value = expit(x)
        slope = multiply(value, expit(negative(x)))
        slope = slope[0], min(slope[1], 0.25)
        second = multiply(slope, add(ONE, multiply((-2.0, -2.0), value)))
        return value, slope, second, multiply(slope, add(ONE, multiply((-6.0, -6.0), slope)))
    twice = multiply((2.0, 2.0), square(x))
    if operation == op.ERF:
        scale = sqrt(widened(2.0 / HALF_PI[0], 2.0 / HALF_PI[0], 2.0 * EPS))  # 2/√π
        slope = multiply(scale, exp(negative(square(x))))
        double = multiply((-2.0, -2.0), slope)
        return erf(x), slope, multiply(x, double), multiply(add(ONE, negative(twice)), double)
    size = absolute(x)  # (1 − |x|)(1 + |x|) does not cancel
    inverse = reciprocal(multiply(add(ONE, negative(size)), add(ONE, size)))
    value, slope = arcsin(x), sqrt(inverse)
    if operation == op.ARCCOS:
        value, slope = arccos(x), negative(slope)
    cube = multiply(slope, inverse)
    return value, slope, multiply(x, cube), multiply(add(ONE, twice), multiply(cube, inverse))


@kernel
def _derivatives(
    operation: int, number: float, x: Interval
) -> tuple[Interval, Interval, Interval, Interval]:
    """A smooth function and its first three derivatives, over an interval."""
    if operation in (op.EXP, op.EXPM1):
        value = exp(x)
        return value if operation == op.EXP else expm1(x), value, value, value
    if operation > op.EXPM1:
        return _further_derivatives(operation, x)
    if operation in (op.SIN, op.COS):
        shift = 1 if operation == op.COS else 0
        value, slope = sine(x, shift), sine(x, shift + 1)
        return value, slope, (-value[1], -value[0]), (-slope[1], -slope[0])
    if operation in (op.ARCTAN, op.TANH):
        if operation == op.ARCTAN:
            value, slope = arctan(x), reciprocal(add((1.0, 1.0), square(x)))
            second, steepest = multiply(x, square(slope)), 6.0 * slope[1] * slope[1]
        else:
            value = tanh(x)
            slope = add((1.0, 1.0), multiply((-1.0, -1.0), square(value)))
            second, steepest = multiply(value, slope), 4.0 * slope[1]
        # (6x² − 2)·slope³ and (6·value² − 2)·slope, at their worst.
        return value, slope, multiply((-2.0, -2.0), second), widened(-steepest, steepest, 4.0 * EPS)
    inverse = reciprocal(add(ONE, x) if operation == op.LOG1P else x)
    exponent = -1.0 if operation == op.RECIPROCAL else number
    if operation in (op.LOG, op.LOG1P):
        value, slope, exponent = log(x) if operation == op.LOG else log1p(x), inverse, 0.0
    else:
        value = inverse
        if operation == op.POWER:
            value = sqrt(x) if number == 0.5 else power(x, (number, number))
        slope = multiply((exponent, exponent), multiply(value, inverse))
    second = multiply(add((exponent, exponent), (-1.0, -1.0)), multiply(slope, inverse))
    third = multiply(add((exponent, exponent), (-2.0, -2.0)), multiply(second, inverse))
    return value, slope, second, third


@kernel
def _next_derivative(
    operation: int, number: float, k: int, last: Interval, x: Interval
) -> Interval:
    """Derivative k + 1 of an exponential, a logarithm or a power, from derivative k ≥ 1."""
    if operation in (op.EXP, op.EXPM1):
        return last
    exponent = number if operation == op.POWER else -1.0 * (operation == op.RECIPROCAL)
    inverse = reciprocal(add(ONE, x) if operation == op.LOG1P else x)
    return multiply(add((exponent, exponent), (-1.0 * k, -1.0 * k)), multiply(last, inverse))


@kernel
def _times_power(factor: float, radius: float, exponent: int) -> float:
    """The power alone could underflow."""
    for _ in range(exponent):
        factor *= radius
    return factor


@kernel
def _domain(operation: int, number: float, x: Interval) -> int:
    if operation == op.RECIPROCAL:
        return EVERYWHERE if x[0] > 0.0 or x[1] < 0.0 else NOWHERE if x[0] == x[1] else PERHAPS
    if operation == op.POWER and number > 0.0:
        return EVERYWHERE if x[0] >= 0.0 else NOWHERE if x[1] < 0.0 else PERHAPS
    if operation in (op.POWER, op.LOG):
        return EVERYWHERE if x[0] > 0.0 else NOWHERE if x[1] <= 0.0 else PERHAPS
    if operation == op.LOG1P:
        return EVERYWHERE if x[0] > -1.0 else NOWHERE if x[1] <= -1.0 else PERHAPS
    if operation in (op.ARCSIN, op.ARCCOS):
        least, most = absolute(x)
        return EVERYWHERE if most <= 1.0 else NOWHERE if least > 1.0 else PERHAPS
    return EVERYWHERE


@large_kernel
@kernel
def _compose(
    operation: int, number: float, x: Floats, table: _Table, row: Floats, work: Floats
) -> None:
    """Taylor's theorem about x's constant term, with Lagrange's remainder.

    It goes beyond degree 2 for exponentials, logarithms and powers. Uses work[0], [4] and [5].
    """
    d, centre, t, raised, spare = table.d, x[FIRST], work[0], work[4], work[5]
    span = min(x[LOW], centre), max(x[HIGH], centre)
    value, _, _, beyond = _derivatives(operation, number, span)
    if span != (x[LOW], x[HIGH]):
        value = _derivatives(operation, number, (x[LOW], x[HIGH]))[0]
    at, slope, second, further = (
        _derivatives(operation, number, (centre, centre)) if d else (value, value, value, value)
    )
    for c in range(len(t)):
        t[c] = x[c]
    t[FIRST], (linear, quadratic) = 0.0, _sizes(x, d)
    squared, radius = _product(t, t, table, raised), linear + quadratic + x[REMAINDER]
    a, b = 0.5 * at[0] + 0.5 * at[1], 0.5 * slope[0] + 0.5 * slope[1]
    c2 = 0.25 * second[0] + 0.25 * second[1]
    for c in range(FIRST + 1, len(row)):
        row[c] = b * t[c] + c2 * raised[c]
    row[FIRST] = a
    # An interval's width covers its midpoint's distance; 4·EPS, the rounding of the coefficients.
    remainder = (at[1] - at[0]) + radius * (
        (slope[1] - slope[0]) + radius * (second[1] - second[0])
    )
    remainder += 4.0 * EPS * (abs(a) + radius * (abs(b) + radius * abs(c2)))
    remainder += abs(b) * x[REMAINDER] + abs(c2) * squared
    order, factorial = 3, 6.0
    has_more = d > 0 and operation in (op.EXP, op.EXPM1, op.LOG, op.LOG1P, op.RECIPROCAL, op.POWER)
    while has_more and order < len(table.ends):
        raised[REMAINDER] = squared * SAFETY + _UNDERFLOW
        squared = _product(raised, t, table, spare)
        weight = (0.5 * further[0] + 0.5 * further[1]) / factorial
        size = 0.0
        for c in range(FIRST + 1, len(row)):
            raised[c], row[c] = spare[c], row[c] + weight * spare[c]
            size += abs(row[c]) + abs(weight * spare[c])
        # Each coefficient rounds twice, and so does the weight, which may also underflow.
        missed = (further[1] - further[0]) / factorial + 2.0 * EPS * abs(weight) + _UNDERFLOW
        remainder += abs(weight) * squared + EPS * size + _times_power(missed, radius, order)
        further = _next_derivative(operation, number, order, further, (centre, centre))
        beyond = _next_derivative(operation, number, order, beyond, span)
        order += 1
        factorial *= order
    remainder += _times_power(max(-beyond[0], beyond[1]), radius, order) / factorial
    smooth = d > 0 and _domain(operation, number, span) == EVERYWHERE
    _finish(row, remainder if smooth else math.inf, value, d)


@kernel
def _scaled(x: Floats, factor: float, row: Floats) -> None:
    """Times ±1."""
    for c in range(FIRST, len(row)):
        row[c] = factor * x[c]
    ends = (x[LOW], x[HIGH]) if factor > 0.0 else (-x[HIGH], -x[LOW])
    row[REMAINDER], row[LOW], row[HIGH] = x[REMAINDER], ends[0], ends[1]


@kernel
def _from_interval(row: Floats, low: float, high: float, d: int) -> None:
    row[FIRST] = math.nan
    _finish(row, math.inf, (low, high), d)


@kernel
def _sum(x: Floats, y: Floats, row: Floats, known: Interval, d: int) -> None:
    size = 0.0
    for c in range(FIRST, len(row)):
        row[c] = x[c] + y[c]
        size += abs(row[c])
    _finish(row, x[REMAINDER] + y[REMAINDER] + EPS * size, known, d)  # each coefficient rounds once


@kernel
def _times(x: Floats, y: Floats, table: _Table, row: Floats, is_square: bool) -> None:
    span, other = (x[LOW], x[HIGH]), (y[LOW], y[HIGH])
    known = square(span) if is_square else multiply(span, other)
    _finish(row, _product(x, y, table, row), known, table.d)


@kernel
def _hypot(x: Floats, y: Floats, table: _Table, row: Floats, work: Floats) -> None:
    d = table.d
    _times(x, x, table, work[1], True)
    _times(y, y, table, work[2], True)
    _sum(work[1], work[2], work[3], (0.0, math.inf), d)
    _compose(op.POWER, 0.5, work[3], table, row, work)
    _finish(row, row[REMAINDER], hypot((x[LOW], x[HIGH]), (y[LOW], y[HIGH])), d)


@kernel
def _arctan2(y: Floats, x: Floats, table: _Table, row: Floats, work: Floats) -> None:
    """Off an axis, the angle is arctan(y/x) or −arctan(x/y), plus the angle of a half axis."""
    d, across, up = table.d, (x[LOW], x[HIGH]), (y[LOW], y[HIGH])
    known, is_flat = arctan2(up, across), absolute(across)[0] > absolute(up)[0]
    if not (d and (across[0] > 0.0 or up[0] > 0.0 or up[1] < 0.0)):
        _from_interval(row, known[0], known[1], d)
        return
    _compose(op.RECIPROCAL, 0.0, x if is_flat else y, table, work[1], work)
    _times(y if is_flat else x, work[1], table, work[2], False)
    _compose(op.ARCTAN, 0.0, work[2], table, work[1], work)
    _scaled(work[1], 1.0 if is_flat else -1.0, work[2])
    quarters = (0.0 if across[0] > 0.0 else 2.0) if is_flat else 1.0
    turn = math.copysign(quarters * HALF_PI[0], up[0])
    low, high = widened(turn, turn, EPS)
    _from_interval(work[3], low, high, d)
    _sum(work[2], work[3], row, known, d)


@kernel
def _at_least(x: Floats, least: float, row: Floats, d: int) -> None:
    """max(x, least) exceeds x by at most least − x[LOW]."""
    _scaled(x, 1.0, row)
    if x[LOW] < least:
        half = 0.5 * (least - x[LOW]) * SAFETY
        row[FIRST] += half
        remainder = x[REMAINDER] + half + EPS * abs(row[FIRST])  # the sum rounds once
        _finish(row, remainder, (least, max(x[HIGH], least)), d)


@kernel
def _either(x: Floats, y: Floats, row: Floats, d: int) -> None:
    """One of two values: the mean of their polynomials, give or take half their difference."""
    apart = size = 0.0
    for c in range(FIRST, len(row)):
        row[c] = 0.5 * x[c] + 0.5 * y[c]
        apart += abs(x[c] - y[c])
        size += abs(row[c])
    remainder = x[REMAINDER] + y[REMAINDER] + 0.5 * apart + EPS * size  # each mean rounds once
    _finish(row, remainder, (min(x[LOW], y[LOW]), max(x[HIGH], y[HIGH])), d)


@kernel
def _where_either(program: Program, defined: Ints, a: int, b: int) -> int:
    """Branches on opposite signs of one node leave no gap between them."""
    operations, operands, numbers, _ = program
    own = min(defined[a], defined[b])
    if operations[a] == operations[b] == op.WHERE and operands[a, 1] == operands[b, 1]:
        covered = int(numbers[a]) | int(numbers[b]) == op.ANY_SIGN
        parts = max(defined[operands[a, 0]], defined[operands[b, 0]], defined[operands[a, 1]])
        return min(own, parts) if covered else own
    return own


@kernel
def _power_log(x: Floats, y: Floats, table: _Table, row: Floats, work: Floats) -> int:
    """Write x**y·log x, and return where it is defined."""
    if x[LOW] > 0.0:
        _general_power(x, y, table, work[3], work)  # leaves the logarithm in work[1]
        _times(work[3], work[1], table, row, False)
        return EVERYWHERE
    low, high = power_log((x[LOW], x[HIGH]), (y[LOW], y[HIGH]))
    _from_interval(row, low, high, table.d)
    return NOWHERE if x[HIGH] < 0.0 else EVERYWHERE if x[LOW] == 0.0 < y[LOW] else PERHAPS


@large_kernel
@kernel
def _general_power(x: Floats, y: Floats, table: _Table, row: Floats, work: Floats) -> int:
    """Write x**y, and return where it is defined."""
    d, base, exponent = table.d, (x[LOW], x[HIGH]), (y[LOW], y[HIGH])
    if base[0] > 0.0:
        logarithm, product = work[1], work[2]
        _compose(op.LOG, 0.0, x, table, logarithm, work)
        _times(y, logarithm, table, product, False)
        _compose(op.EXP, 0.0, product, table, row, work)
        return EVERYWHERE
    low, high = general_power(base, exponent)
    if low > high or (base[0] == base[1] == 0.0 and exponent[1] < 0.0):
        _from_interval(row, -math.inf, math.inf, d)
        return NOWHERE
    _from_interval(row, low, high, d)
    return EVERYWHERE if base[0] == 0.0 and exponent[0] >= 0.0 else PERHAPS


@kernel
def _has_sign(x: Interval, allowed: int) -> int:
    possible = (
        op.NEGATIVE * (x[0] < 0.0) + op.ZERO * (x[0] <= 0.0 <= x[1]) + op.POSITIVE * (x[1] > 0.0)
    )
    shared = possible & allowed
    return EVERYWHERE if shared == possible else PERHAPS if shared else NOWHERE


@large_kernel
@kernel
def _run(
    program: Program,
    inputs: Floats,
    table: _Table,
    has_case: bool,
    case: int,
    nodes: Floats,
    defined: Ints,
    found: Enclosures,
) -> None:
    operations, operands, numbers, outputs = program
    d, width = table.d, nodes.shape[1]
    work = nodes[len(operations) :]
    # A case takes a second pass, as one switch's sign could change which later ones are open.
    passes = 2 if has_case and case != AT_CENTRE else 1
    for run in range(passes * len(inputs)):
        box, is_second, bits = run // passes, run % passes == 1, case
        for k in range(len(operations)):
            operation, number, row = operations[k], numbers[k], nodes[k]
            if operation <= op.CONSTANT:
                defined[k] = EVERYWHERE
                if operation == op.INPUT:
                    for c in range(width):
                        row[c] = inputs[box, int(number), c]
                    _finish(row, row[REMAINDER], (-math.inf, math.inf), d)
                elif box == 0:
                    _from_interval(row, number, number, d)
                continue
            x, y = nodes[operands[k, 0]], nodes[operands[k, 1]]
            span, other = (x[LOW], x[HIGH]), (y[LOW], y[HIGH])
            first, second = defined[operands[k, 0]], defined[operands[k, 1]]
            if operation == op.EITHER:
                defined[k] = _where_either(program, defined, operands[k, 0], operands[k, 1])
            elif operation == op.WHERE:
                defined[k] = max(first, second, _has_sign(other, int(number)))
            else:
                defined[k] = max(first, second, _domain(operation, number, span))
            if is_second and operation in (op.SWITCH, op.STEP):
                if row[LOW] < row[HIGH] < math.inf:  # open in the first pass
                    _from_interval(row, 2.0 * (bits & 1) - 1.0, 2.0 * (bits & 1) - 1.0, d)
                    bits >>= 1
            elif defined[k] == NOWHERE:
                _from_interval(row, -math.inf, math.inf, d)
            elif operation == op.ADD:
                _sum(x, y, row, add(span, other), d)
            elif operation in (op.MULTIPLY, op.SQUARE):
                _times(x, y, table, row, operation == op.SQUARE)
            elif operation == op.NEGATE:
                _scaled(x, -1.0, row)
            elif operation == op.ABSOLUTE and (span[0] >= 0.0 or span[1] <= 0.0):
                _scaled(x, 1.0 if span[0] >= 0.0 else -1.0, row)
            elif operation == op.ABSOLUTE:
                _from_interval(row, 0.0, max(-span[0], span[1]), d)
            elif operation <= op.STEP:
                at_zero = 1.0 if operation == op.STEP else 0.0
                low = 1.0 if span[0] > 0.0 else -1.0 if span[0] < 0.0 else at_zero
                high = 1.0 if span[1] > 0.0 else -1.0 if span[1] < 0.0 else at_zero
                if low < high and operation != op.SIGN:
                    seen = found.open_switches[box]
                    found.open_switches[box] += 1
                    for c in range(0 if seen else width):
                        found.first_switch[box, c] = x[c]
                    if has_case and case == AT_CENTRE:
                        low = high = math.copysign(1.0, x[FIRST]) if x[FIRST] else at_zero
                _from_interval(row, low, high, d)
            elif operation == op.GENERAL_POWER:
                defined[k] = max(defined[k], _general_power(x, y, table, row, work))
            elif operation == op.POWER_LOG:
                defined[k] = max(defined[k], _power_log(x, y, table, row, work))
            elif operation == op.HYPOT:
                _hypot(x, y, table, row, work)
            elif operation == op.ARCTAN2:
                _arctan2(x, y, table, row, work)
            elif operation == op.AT_LEAST:
                _at_least(x, number, row, d)
            elif operation == op.EITHER and first == PERHAPS and second != NOWHERE:
                _either(x, y, row, d)
            elif operation in (op.WHERE, op.EITHER):
                _scaled(y if first == NOWHERE else x, 1.0, row)
            else:
                _compose(operation, number, x, table, row, work)
        for i in range(len(outputs)):
            found.defined[box, i] = defined[outputs[i]]
            for c in range(width):
                found.rows[box, i, c] = nodes[outputs[i], c]
