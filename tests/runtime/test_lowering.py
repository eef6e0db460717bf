"""Compiled indexing and loops mean what they mean in Python."""

import itertools

import numba
import numpy as np
import pytest

from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.compiler.pipeline import remembering_types


@kernel
def index(cube, i, j, k, out):
    plane, row = cube[i], cube[i, j]
    out[0], out[1], out[2], out[3] = cube[i, j, k], plane[j, k], row[k], cube[-1, 0, -2]
    out[4], out[5], out[6] = len(plane), plane.size, row[1:][0]
    cube[i, j, k] = 1
    plane[0, -1] = row[0]


@kernel
def loops(start, stop):
    total = 0
    for i in range(start, stop):
        for j in range(i):
            total += 3 * i + j
    for i in range(stop, start, -2):
        total += 1000 * i
    return total


@pytest.mark.parametrize(
    ("dtype", "order", "integer"),
    [(float, "C", int), (bool, "C", np.int8), (np.int8, "C", np.uint8), (float, "F", int)],
)
def test_indexing(dtype, order, integer):
    rng, shape = np.random.default_rng(0), (2, 3, 4)
    for place in itertools.product(*(range(0 if integer is np.uint8 else -n, n) for n in shape)):
        cube = np.array(rng.integers(-2, 3, shape), dtype, order=order)
        same, out = cube.copy(), np.zeros((2, 7))
        index(cube, *map(integer, place), out[0])
        index.py_func(same, *place, out[1])
        assert np.array_equal(cube, same)
        assert np.array_equal(*out)


def test_ranges():
    for limits in itertools.product(range(-3, 6), repeat=2):
        assert loops(*limits) == loops.py_func(*limits)


def test_numba_is_left_as_it_was():
    before = numba.types.Function.get_call_type
    with remembering_types():
        assert numba.types.Function.get_call_type is not before
    assert numba.types.Function.get_call_type is before
