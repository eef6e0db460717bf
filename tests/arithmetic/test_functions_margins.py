"""Intervals, and Taylor models of traced functions, against Arb's balls."""

import math
import operator

import numpy as np
from flint import arb, ctx

from setregions.arithmetic.functions import elementary, enclosing, intervals
from setregions.arithmetic.functions import program as op
from setregions.arithmetic.functions.enclosing import FIRST, HIGH, LOW, REMAINDER, enclose
from tests.support.margins import SIGNS, corners, exact, pick, polynomial_at, seeds, signed, sparse

precise = ctx.workprec(2400)
FUNCTIONS = {
    intervals.reciprocal: lambda x: 1 / x,
    intervals.sqrt: arb.sqrt,
    intervals.exp: arb.exp,
    intervals.log: arb.log,
    intervals.arctan: arb.atan,
    intervals.tanh: arb.tanh,
    intervals.expm1: arb.expm1,
    intervals.log1p: arb.log1p,
    intervals.erf: arb.erf,
    lambda x: intervals.hypot(x, (0.1, 0.1)): lambda x: (x * x + arb(0.1) ** 2).sqrt(),
    lambda x: intervals.arctan2(x, (-1.0, -1.0)): lambda x: arb.pi() - x.atan(),
    lambda x: intervals.arctan2((-1.0, x[1]), (-1.0, -1.0)): lambda _: arb.pi(),
    lambda x: intervals.sine(x, 0): arb.sin,
    lambda x: intervals.add(x, (0.1, 0.1)): lambda x: x + 0.1,
    lambda x: intervals.multiply(x, x): lambda x: x * x,
}
OPERATIONS = {
    op.ADD: operator.add,
    op.MULTIPLY: operator.mul,
    op.EXP: lambda x, _: x.exp(),
    op.SIN: lambda x, _: x.sin(),
    op.LOG: lambda x, _: x.log(),
    op.RECIPROCAL: lambda x, _: 1 / x,
    op.ARCTAN: lambda x, _: x.atan(),
    op.TANH: lambda x, _: x.tanh(),
    op.POWER: lambda x, _: x**1.75,
}


def ball(x):
    return arb(x.numerator) / x.denominator


@precise
def test_intervals_at_points():
    for x in [1e-200, *np.linspace(0.01, 3.0, 40).tolist(), math.pi, math.pi * 2.0**40]:
        for enclosure, function in FUNCTIONS.items():
            low, high = map(float, enclosure((x, x)))
            assert not (function(arb(x)) < low or function(arb(x)) > high), x


@precise
def test_quarter_turns():
    for x in 2.0, 1e3, 1e9, math.pi, math.pi * 2.0**40:
        k, rest, error = elementary.quarter_turns(x)
        assert abs(x - k * arb.pi() / 2 - float(rest)) <= float(error)


def check_operation(operation, inputs, errors, degree=2):
    """`inputs` has the coefficients of two quadratics in one variable."""
    nodes = np.array([op.INPUT, op.INPUT, operation], np.int8)
    operands = np.array([[0, 0], [0, 0], [0, int(operation <= op.MULTIPLY)]])
    program = op.Program(nodes, operands, np.array([0.0, 1.0, 1.75]), np.array([2]))
    row = enclose(program, 1, inputs[None], errors[None], degree=degree).rows[0, 0]
    for xi in -1, 0, 1:
        for sides in corners(2):
            values = polynomial_at(inputs.T, xi) + sides * exact(errors)
            truth = OPERATIONS[operation](*map(ball, values))
            assert not (truth < float(row[LOW]) or truth > float(row[HIGH]))
            assert not abs(truth - ball(polynomial_at(row[FIRST:], xi))) > float(row[REMAINDER])
    return row[REMAINDER]


@ctx.workprec(300)
def test_models_of_higher_degree():
    for rng in seeds(400):
        size = pick(rng, 1e-9, 0.01, 0.3, 1.0)
        inputs, errors = size * signed(rng, 2, 3, orders=1), size * sparse(rng, 2, share=0.3)
        inputs[0, 0] = rng.uniform(1.0, 4.0)
        check_operation(pick(rng, *OPERATIONS), inputs, errors, pick(rng, 3, 4))
    near = np.array([[2.0, 0.01, 0.0]] * 2)
    for operation in op.EXP, op.LOG, op.RECIPROCAL, op.POWER:
        assert check_operation(operation, near, np.zeros(2), 4) < 1e-11


@ctx.workprec(300)
def test_sums_and_products_of_models():
    for rng in seeds(150):
        inputs, errors = signed(rng, 2, 3, orders=1), sparse(rng, 2, share=0.3)
        check_operation(pick(rng, op.ADD, op.MULTIPLY, op.MULTIPLY), inputs, errors)


@ctx.workprec(300)
def test_functions_of_models():
    for rng in seeds(750):
        size = pick(rng, 1e-9, 0.01, 0.3, 1.0)
        inputs, errors = size * signed(rng, 2, 3, orders=1), size * sparse(rng, 2, share=0.3)
        inputs[0, 0] = pick(rng, 0.0, *rng.uniform(1.0, 4.0, 3))
        check_operation(pick(rng, *list(OPERATIONS)[2:]), inputs, errors)


def test_a_finished_row_rounds_outward():
    for rng in seeds(100):
        scale = pick(rng, 1.0, 1e-20)
        row, remainder = np.zeros(FIRST + 3), scale * float(sparse(rng))
        row[FIRST:] = signed(rng, 3) * [1.0, scale, scale]
        ends = [polynomial_at(row[FIRST:], x) + s * exact(remainder) for x in SIGNS for s in SIGNS]
        enclosing._finish(row, remainder, (-math.inf, math.inf), 1)
        assert row[LOW] <= min(ends) and max(ends) <= row[HIGH]
        known = tuple(np.sort(signed(rng, 2, share=1)).tolist())
        enclosing._finish(row, math.inf, known, 1)
        assert (abs(exact(known) - exact(row[FIRST])) <= row[REMAINDER]).all()


@ctx.workprec(4000)
def test_models_that_underflow():
    check_operation(op.MULTIPLY, np.full((2, 3), 1e-170), np.zeros(2))


@ctx.workprec(300)
def test_third_derivatives():
    for x in 0.0, 1e-9, 0.5, 1e3, 1e9, 1e100:
        value, slope = arb(x).tanh(), 1 / (1 + arb(x) ** 2)
        thirds = (6 * arb(x) ** 2 - 2) * slope**3, (6 * value**2 - 2) * (1 - value**2)
        for operation, third in zip((op.ARCTAN, op.TANH), thirds, strict=True):
            low, high = map(float, enclosing._derivatives(operation, 0.0, (x, x))[3])
            assert not (third < low or third > high)


@ctx.workprec(300)
def test_the_slope_of_the_error_function():
    for x in np.linspace(0.0, 1.0, 9).tolist():
        low, high = map(float, enclosing._derivatives(op.ERF, 0.0, (x, x))[1])
        assert low <= 2 * (-(arb(x) ** 2)).exp() / arb.pi().sqrt() <= high


@ctx.workprec(300)
def test_a_power_whose_value_is_coarse():
    for x in np.geomspace(1e50, 1e100, 5):
        check_operation(op.POWER, np.eye(2, 3) * x, np.zeros(2))


def test_the_range_of_many_small_coefficients():
    row = np.zeros(FIRST + 21)
    row[FIRST + 6], row[FIRST + 7 :] = 1.0, 2.0**-54
    enclosing._finish(row, 0.0, (-math.inf, math.inf), 5)
    assert exact(row[FIRST:]).sum() <= row[HIGH]


def check_row(row, xi, truth):
    assert abs(truth - polynomial_at(row[FIRST:], xi)) <= row[REMAINDER]


def test_the_larger_of_two_values_and_either_of_them():
    for rng in seeds(100):
        (x, y, row), scale = np.zeros((3, FIRST + 3)), pick(rng, 1.0, 1e-16, 1e-30)
        for own in x, y:
            own[FIRST:] = [0.7 + 1e-15 * rng.random(), *scale * signed(rng, 2)]
            enclosing._finish(own, scale * float(sparse(rng)), (-math.inf, math.inf), 1)
        least = float(x[LOW] + (x[HIGH] - x[LOW]) * pick(rng, 0.01, 0.5))
        for xi, side in corners(2):
            a, b = (polynomial_at(v[FIRST:], xi) + side * exact(v[REMAINDER]) for v in (x, y))
            enclosing._at_least(x, least, row, 1)
            check_row(row, xi, max(a, exact(least)))
            enclosing._either(x, y, row, 1)
            check_row(row, xi, a)
            check_row(row, xi, b)
