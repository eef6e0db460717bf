"""Exact numbers, and random inputs in which one source of error at a time stands out.

The tests in `test_*_margins.py` check each bound on inputs that attain it. `tests.mutation` runs
them too, so they take no argument, keep no state, and work with interpreted kernels.
"""

import itertools
import math
from fractions import Fraction
from types import FunctionType

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.signals.taylor import Taylor, summed_lengths
from setregions.engine import enclosure_table as rows

SIGNS = -1, 1


def seeds(count):
    return map(np.random.default_rng, range(count))


def pick(rng, *options):
    return options[rng.integers(len(options))]


def exact(x):
    return np.frompyfunc(Fraction, 1, 1)(np.asarray(x).astype(object))


def sparse(rng, *shape, share=0.5, orders=2):
    """Numbers up to 1, of which only some are not 0."""
    return 10.0 ** rng.uniform(-orders, 0, shape) * (rng.random(shape) < share)


def signed(rng, *shape, **options):
    return sparse(rng, *shape, **options) * rng.choice(SIGNS, shape)


def corners(d, ticks=SIGNS):
    return [np.array(x, object) for x in itertools.product(ticks, repeat=d)]


def affine(z):
    return np.array([1, *z], object)


def is_within(vector, length):
    return length == math.inf or (length >= 0 and np.sum(vector * vector) <= Fraction(length) ** 2)


def is_semidefinite(matrix):
    """For one or two rows."""
    (a, *_, c), b = matrix.flat if len(matrix) > 1 else [matrix[0, 0]] * 2, matrix[0, -1]
    return a >= 0 and c >= 0 and (len(matrix) == 1 or a * c >= ((b + matrix[1, 0]) / 2) ** 2)


def inverse(matrix):
    """For one or two rows."""
    if len(matrix) == 1:
        return 1 / matrix
    a, b, c, d = matrix.flat
    return np.array([[d, -b], [-c, a]]) / (a * d - b * c)


def random_frame(rng, d):
    matrix = np.tril(rng.normal(size=(d, d)), -1) + np.diag(sparse(rng, d, share=1, orders=4))
    return Frame(1e6 * signed(rng, d, orders=6), matrix)


def to_parameters(frame, z):
    return exact(frame.origin) + exact(frame.matrix) @ z


def to_frame(frame, theta):
    return inverse(exact(frame.matrix)) @ (exact(theta) - exact(frame.origin))


def taylor(space, coefficients, error=0.0):
    coefficients = np.array(coefficients, float)[None]
    return Taylor(space, coefficients, np.full(1, error), summed_lengths(coefficients), False)


def polynomial_at(coefficients, x):
    """For one variable, with the coefficients along the first axis."""
    return sum(c * Fraction(x) ** k for k, c in enumerate(exact(coefficients)))


def row_range(row, z):
    """What a row of the engine says of its function at z."""
    if row[rows.REMAINDER] == math.inf:
        return -math.inf, math.inf
    remainder, noise, value = exact(row[[rows.REMAINDER, rows.ROUNDOFF, rows.VALUE]])
    vectors = exact(row[rows.VECTORS :]).reshape(-1, len(z))
    step = z - vectors[rows.CENTRE]
    value += (vectors[rows.GRADIENT] + vectors[rows.HESSIAN :] @ step) @ step
    error = remainder + noise * (1 + abs(step).sum()) ** 2
    return value - error, value + error


def on_one_lane(kernel):
    """A kernel for lanes, which only other kernels can call, as a function of doubles."""
    function = getattr(kernel, "py_func", kernel)
    scalar = {"where": lambda mask, chosen, other: chosen if mask else other}
    used = {x: function.__globals__.get(x) for x in function.__code__.co_names}
    scalar |= {name: on_one_lane(x) for name, x in used.items() if hasattr(x, "py_func")}
    return FunctionType(function.__code__, function.__globals__ | scalar)


def refusal(function, *arguments):
    """The message of its ValueError, if any. A failing `pytest.raises` is no AssertionError."""
    try:
        function(*arguments)
    except ValueError as error:
        return str(error)
    return ""
