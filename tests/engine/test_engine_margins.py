"""Quadratic enclosures, box tests, cuts and volumes."""

from fractions import Fraction

import numpy as np

from setregions.engine import chunks as chunk
from setregions.engine import enclosure_table as rows
from setregions.engine import refit
from setregions.engine.budget import Budget
from setregions.engine.cut import cut
from setregions.engine.inequalities import Inequalities
from setregions.engine.judge import HIGH, LOW, SLOPE, judge
from setregions.engine.lattice import Lattice
from setregions.engine.search import Search
from setregions.engine.subdivide import total_volume
from setregions.engine.volumes import shares
from tests.support.margins import (
    SIGNS,
    affine,
    corners,
    exact,
    pick,
    row_range,
    seeds,
    signed,
    sparse,
)


def lists(count):
    """The counts and the live comparisons of a box and its heir; all of them must hold."""
    return np.full((2, 2), count, np.int32), np.tile(np.arange(count, dtype=np.int32), (2, 1))


def test_quadratic_enclosures_and_the_box_test():
    for rng in seeds(200):
        form, error = signed(rng, 3, 3, orders=1), float(sparse(rng, share=0.3))
        form, error = (x * pick(rng, 1.0, 1.0, 1.0, 1e-320) for x in (form, error))
        centre, reach = rng.integers(-9, 9, 2) / 16, rng.uniform(0.1, 1.0, 2)
        local, origin, scales = rng.random() < 0.5, np.zeros(2), np.ones(2)
        table = rows.quadratic_enclosures(form[None], error)
        if local:
            origin, scales = centre, reach
            table = rows.local_enclosures(form[None], centre[None], reach[None], error)
        linear = np.empty((1, SLOPE + 2))
        kind = judge(table, centre, reach, 0, *lists(1), 1, linear, 2)
        for xi in corners(2):
            step = xi * exact(reach)
            x = affine((exact(centre) + step - exact(origin)) / exact(scales))
            value, allowance = (
                x @ exact(form) @ x,
                Fraction(error) * (1 if local else abs(x).sum() ** 2),
            )
            if kind == chunk.OPEN:
                value -= exact(linear[0, SLOPE:]) @ step
                assert linear[0, LOW] <= value - allowance and value + allowance <= linear[0, HIGH]
            else:
                assert value > allowance if kind == chunk.INSIDE else value < -allowance


def test_a_remainder_survives_being_added():
    for rng in seeds(20):
        form, remainder = np.diag([1e-20, 0.0])[None], rng.random()
        table = rows.local_enclosures(form, np.zeros((1, 1)), np.ones((1, 1)), remainder)
        linear = np.empty((1, SLOPE + 1))
        judge(table, np.zeros(1), np.ones(1), 0, *lists(1), 1, linear, 1)
        assert Fraction(1e-20) + Fraction(remainder) <= linear[0, HIGH]


def test_linear_enclosures():
    for rng in seeds(20):
        value, gradient = Fraction(rng.random()) / 3, rng.normal(size=(1, 1))
        row = rows.linear_enclosures(np.array([float(value)]), gradient, np.ones(1))[0]
        low, high = row_range(row, exact([0.0]))
        assert low <= value <= high


def test_cuts():
    within_the_box = 0
    for rng in seeds(150):
        count, reach = pick(rng, 1, 2), np.ones(2)
        linear, normal, slack = np.zeros((count, SLOPE + 2)), np.empty(2), 0.1 * sparse(rng, 2)
        slopes = linear[:, SLOPE:] = rng.uniform(0.5, 1.0, (count, 2)) * [1.0, pick(rng, 0.0, 1.0)]
        linear[:, LOW] = linear[:, HIGH] = rng.uniform(-0.3, 0.3, count)
        table, ranked = rows.blank_enclosures(count, 2), np.empty((2, 3))
        inner, outer, _ = cut(table, reach, slack, 0, *lists(count), linear, normal, ranked, 2)
        for side, limit in (1, inner), (-1, outer):
            for y in SIGNS:
                x = (Fraction(limit) - y * exact(normal[1])) / exact(normal[0])
                point = np.array([x, y]) - side * exact(slack)  # as all slopes are positive
                within_the_box += (abs(point) <= 1).all()
                if (abs(point) <= 1).all() or (slack[1] > 0 and count == 1):
                    assert side * (exact(linear[:, LOW]) + exact(slopes) @ point).min() >= 0
    assert within_the_box > 50


def test_shares():
    """The widths add up to 1 and have few bits, so only the sum over subsets rounds."""
    for rng in seeds(60):
        width = Fraction(int(rng.integers(1, 2**8)), 2 ** pick(rng, 9, 30, 44))
        limit = Fraction(int(rng.integers(1, 2**40)), 2**40)
        terms = zip((0, width, 1 - width, 1), (1, -1, -1, 1), strict=True)
        truth = sum(s * max(limit - x, 0) ** 2 for x, s in terms) / (2 * width * (1 - width))
        normal, t = np.array([width, 1 - width], float), float(2 * limit - 1)
        low, high = shares(normal, np.ones(2), t, t, np.empty((4, 2)), 2)
        assert low <= truth <= high


def test_the_finest_boxes_have_exact_centres():
    lattice = Lattice(np.ones(1), np.zeros(1))
    assert 1.0 - lattice.finest[0] / 2 < 1.0


def test_a_refit_covers_its_box_and_the_slack():
    for rng in seeds(20):
        boundary, slack, places = np.ones((1, chunk.PLACE + 3)), rng.random(1), np.empty((2, 1, 1))
        counts, undecided = lists(1)
        boxes = np.ones(1, np.uint8), np.zeros(1, np.int8), boundary, counts[:1], undecided[0]
        refit._list_due(
            boxes, rows.blank_enclosures(1, 1), 0.0, slack, np.empty((4, 1), int), places
        )
        assert 1 + exact(slack[0]) <= places[1, 0, 0]


def test_verdicts_hold_a_slack_beyond_their_boxes():
    lattice, edge = Lattice(np.ones(1), np.full(1, 0.125)), 1.0625
    table = rows.linear_enclosures(np.array([edge]), -np.ones((1, 1)), lattice.radius)
    search = Search(Inequalities.at_least(1, table), lattice)
    search.refine(1e-3, Budget(workers=1), lambda: False)
    assert total_volume(search.chunks)[0] <= 1.0 + edge - lattice.slack[0]


def test_small_terms_that_the_box_test_rounds_away():
    form, centre = np.diag([0.99, 2.0**53, 0.99, 0.99, 0.99, 0.99]), np.zeros(5)
    reach, linear = np.full(5, 2.0**-20), np.empty((1, SLOPE + 5))
    table = rows.local_enclosures(form[None], centre[None], reach[None])
    assert judge(table, centre, reach, 0, *lists(1), 1, linear, 5) == chunk.OPEN
    assert exact(form).sum() <= linear[0, HIGH]


def test_the_volumes_of_chunks_are_added_outward():
    lattice = Lattice(np.ones(2), np.zeros(2))
    for rng in seeds(4):
        table = rows.quadratic_enclosures(np.diag([rng.uniform(0.3, 0.9), -1.0, -1.0])[None], 0.0)
        search = Search(Inequalities.at_least(1, table), lattice)
        search.refine(0.1, Budget(workers=1), lambda: False)
        for part in search.chunks:
            whole = exact(lattice.volumes[part.depths[part.kinds == chunk.INSIDE]]).sum()
            inner, outer = whole + exact(part.boundary[:, [chunk.INNER, chunk.OUTER]]).sum(axis=0)
            assert part.inner <= inner and outer <= part.outer


def test_a_linear_function_whose_value_was_rounded():
    for value in Fraction(1, 10), Fraction(1, 10**320):
        (row,) = rows.linear_enclosures(np.array([float(value)]), np.zeros((1, 1)), np.ones(1))
        low, high = row_range(row, exact([0.0]))
        assert low <= value <= high
