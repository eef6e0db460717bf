"""Searches over flips and signs. Numbers have few bits, so that NumPy's truth is exact."""

import itertools
import math
from fractions import Fraction
from types import SimpleNamespace

import numpy as np

from setregions.arithmetic.products import Columns
from setregions.arithmetic.whitening import Basis
from setregions.enclosures.signs import points, search, sign_tables
from setregions.enclosures.signs.arrangement import Arrangement, ArrangementBoxes
from setregions.enclosures.signs.boxes import FlipBoxes
from setregions.enclosures.signs.far_boxes import has_no_far_member
from setregions.enclosures.signs.neighbourhoods import Neighbourhoods
from setregions.engine.cut_builder import Cuts
from setregions.engine.enclosure_table import HYPERPLANE
from setregions.methods.asymmetry import flip_probability, may_flip
from tests.support.margins import (
    SIGNS,
    affine,
    corners,
    exact,
    is_within,
    pick,
    row_range,
    seeds,
    sparse,
)

FIRST, NONE = np.zeros(1, np.int64), np.zeros(0, np.int64)


def coarse(rng, *shape, share=0.6):
    return rng.integers(-16, 17, shape) / 16 * (rng.random(shape) < share)


def grid(d, steps):
    return np.array(corners(d, np.linspace(-1.0, 1.0, steps)), float).reshape(steps**d, d)


def test_the_cuts_of_a_search():
    inside = outside = 0
    for rng in seeds(700):
        d, flips, others = rng.integers(3), rng.integers(3), rng.integers(2)
        problem = search.Problem.empty(3, 1, d, flips, others)
        sums, size = coarse(rng, 1 + d, 3), pick(rng, 0.125, 0.5, 1.0)
        sums[0], sums[1:] = coarse(rng, 3, share=0.9), size * sums[1:]
        problem.sums[0, :, 0], problem.numbers[:2] = sums, (1, flips + others)
        problem.directions[:], problem.weights[:] = size, coarse(rng, flips, 1 + d)
        problem.coefficients[:] = coarse(rng, flips + others, 3)
        off, skew = pick(rng, 0, 0, 0, 1, 4) / 32, pick(rng, 0, 0, 0, 1) / 8
        inner, outer = search.search(problem, off, skew, 1000)
        xi = grid(d, 17)
        x, steps = np.insert(xi, 0, 1.0, axis=1), size * problem.coefficients
        # [pattern, value of the other variable, point, row]
        flipped = (grid(flips, 2)[:, None] * (x @ problem.weights.T)) @ steps[:flips] + x @ sums
        lengths = abs(flipped[:, None] + (grid(others, 9) @ steps[flips:])[:, None])
        least, most = (1 - skew) * (lengths - off).clip(0) ** 2, (1 + skew) * (lengths + off) ** 2
        surely = (least[..., 1:] > most[..., :1]).any(axis=3).all(axis=1).any(axis=0)
        perhaps = (most[..., 1:] >= least[..., :1]).any(axis=(0, 1, 3))
        along = xi @ problem.normal
        assert surely[along < inner - 1e-15].all() and not perhaps[along > outer + 1e-15].any()
        inside, outside = inside + (along < inner).any(), outside + (along > outer).any()
    assert min(inside, outside) > 20


def test_sums_of_nearly_equal_length():
    for rng in seeds(40):
        problem, turn = search.Problem.empty(2, 3, 0, 0, 0), rng.normal(size=3)
        problem.sums[0, 0] = np.stack([turn, turn[::-1]], axis=1) * pick(rng, 1.0, 1e-160)
        problem.numbers[search.NEED] = 1
        inner, outer = search.search(problem, 0.0, 0.0, 1000)
        assert inner < math.inf and outer > -math.inf


def flip_sums(rng, data, folds, free=NONE, signs_only=False):
    """Four samples and a constant regressor, whose basis is exact."""
    basis = Basis(np.eye(1), Columns(np.full((4, 1), 0.5), np.zeros(1)), np.eye(1), 0.0, 0.0)
    signs = np.array([[1, 1, 1, 1], rng.permutation([1, -1, *rng.choice(SIGNS, 2)])], np.int8)
    return points.FlipSums(data, basis, 1.0, signs, np.arange(2), signs_only, folds, free)


def check_verdict(row, z, values, sums):
    low, high = row_range(row, np.array([z], object))
    own, other = (sums.signs.astype(object) @ values) ** 2
    claim = int(low > 0) - int(high < 0)
    assert claim == 0 or (other >= own if (row[HYPERPLANE] or claim) > 0 else other <= own)


def test_boxes_with_folded_residuals():
    for rng in seeds(700):
        folds = (rng.choice(SIGNS, 4) * (rng.random(4) < 0.4)).astype(np.int8)
        sums = flip_sums(rng, np.ones((4, 2)), folds)
        residuals = Columns(coarse(rng, 4, 2), abs(coarse(rng, 2, share=0.3)) / 4)
        residuals.value[1:, 1] *= pick(rng, 0.0, 0.0, 1.0)
        centre, reach = pick(rng, 0.0, 0.0, -1.0), pick(rng, 1 / 64, 0.5, 1.0)
        box = np.array([[centre]]), np.array([[reach]])
        row = FlipBoxes(sums, folds, residuals, 1).fit(*box, FIRST, FIRST)[0]
        for z, side in itertools.product(centre + reach * np.linspace(-1, 1, 5), SIGNS):
            values = (residuals.value + side * residuals.error / 2) @ [1.0, z]
            check_verdict(row, Fraction(z), np.where(folds, folds * abs(values), values), sums)


def test_boxes_across_an_arrangement():
    for rng in seeds(60):
        data, folds = np.stack([coarse(rng, 4, share=1), np.ones(4)], axis=1), np.zeros(4, np.int8)
        sums, error = flip_sums(rng, data, folds, signs_only=True), abs(coarse(rng, 2)) / 16
        boxes = ArrangementBoxes(Arrangement(sums, folds), Columns(data + error / 2, error), 1)
        root, reach = -data[0, 0], 2.0**-8
        row = boxes.fit(np.array([[root]]), np.array([[reach]]), FIRST, FIRST)[0]
        for z in root - reach, root + reach:
            check_verdict(row, Fraction(z), np.sign(data @ [1.0, z]), sums)


def test_the_verdict_on_exact_sums():
    verdicts = set()
    for rng in seeds(300):
        m, off, skew = pick(rng, 2, 17, 20), pick(rng, 0, 0, 1, 4) / 64, pick(rng, 0, 0, 1) / 16
        parts, need = np.zeros((sign_tables.PARTS, 1, m)), int(rng.integers(1, m))
        parts[sign_tables.SETTLED] = coarse(rng, m, share=0.9) * pick(rng, 1.0, 8.0)
        lengths = abs(parts[sign_tables.SETTLED, 0])
        least, most = (1 - skew) * (lengths - off).clip(0) ** 2, (1 + skew) * (lengths + off) ** 2
        verdicts.add(verdict := sign_tables._plain_verdict(parts, 0, 0, need, off, skew))
        assert verdict != 1 or (least[1:] > most[0]).sum() >= need
        assert verdict != -1 or (most[1:] >= least[0]).sum() < need
    assert verdicts == {-1, 0, 1}


def test_far_boxes_are_outside_only_beyond_their_slabs():
    def is_proven(normal=0.0, remainder=0.0, roundoff=0.0, gave_up=False, beyond=0):
        def cuts(centres, half):
            middle = np.full(len(centres), -1.0)
            return Cuts(normal + 0.0 * half, middle, remainder, gave_up, roundoff, beyond)

        return has_no_far_member(SimpleNamespace(cuts=cuts), 2)

    assert is_proven(normal=0.1, remainder=0.1, roundoff=0.1)
    assert not any(is_proven(**{x: 1}) for x in ("normal", "remainder", "roundoff", "beyond"))
    assert not is_proven(gave_up=True)


def test_the_grid_of_an_arrangement():
    for rng in seeds(20):
        folds, value, error = np.zeros(4, np.int8), rng.random(), sparse(rng, 1)
        sums = flip_sums(rng, np.ones((4, 2)), folds, signs_only=True)
        sums.basis = sums.basis._replace(columns=Columns(np.full((4, 1), value), error))
        arrangement = Arrangement(sums, folds)
        miss = abs(exact(arrangement.samples[0]).sum() - 4 * Fraction(value)) + 2 * exact(error)
        assert is_within(miss, arrangement.off)


def test_signs_on_a_box():
    folds = np.zeros(4, np.int8)
    samples = Arrangement(
        flip_sums(np.random.default_rng(0), np.ones((4, 2)), folds), folds
    ).samples
    for rng in seeds(100):
        slopes, error = rng.normal(size=4), sparse(rng, 2, share=0.4)
        centre, reach = rng.normal(size=1) * pick(rng, 0.0, 1.0), sparse(rng, 1)
        misses = rng.normal(size=4) * error.max()
        rows = np.stack([misses - slopes * (centre + reach), slopes])
        signs = Neighbourhoods(samples, rows, error, np.ones(2)).signs(rows, centre, reach)
        for side in SIGNS:
            x = affine(exact(centre) + side * exact(reach))
            sure = signs.astype(object) * (x @ exact(rows)) > abs(x) @ exact(error)
            assert (sure | (signs == sign_tables.CROSSED)).all()


def test_lumps_hold_the_open_signs_beyond_the_limit():
    for rng in seeds(4):
        n, limit = 2 * sign_tables.MOST_VARIABLES + 40, sign_tables.MOST_VARIABLES
        family = np.arange(n) // pick(rng, 1, 2)
        zeros, signs = np.zeros(n, np.int8), np.ones((n, 2), np.int8)
        flips, planes = np.full(n, -1), np.arange(n)
        samples = sign_tables.Samples(np.ones((n, 1)), signs, zeros, flips, planes, family)
        problem = search.Problem.empty(2, 1, 0, 0, limit + 2)
        sign_tables._relax(problem, samples, np.arange(n), np.empty((1, 2)), np.empty((4, 2)))
        assert (abs(problem.directions.T) @ abs(problem.coefficients) >= n).all()


def test_errors_of_sums_that_samples_join_later():
    for rng in seeds(60):
        (errors, values), (basis, own) = sparse(rng, 2, 1, 1), 1e3 * sparse(rng, 2, 1)
        offs = np.empty(1)
        points._sum_errors(errors, basis, values, own, offs)
        assert exact(errors) + exact(basis) * (exact(values) + exact(own)) <= offs


def test_a_residual_whose_computed_sign_is_wrong():
    data = np.array([[2.0**100, 1.0, 2.0**-100, -1.0, -(2.0**100), -(2.0**-101)]])
    sums = SimpleNamespace(data=data, unit=1.0, forced=FIRST, signs_only=True, _is_forced=False)
    assert points.FlipSums._values(sums, np.ones((1, 5)))[0].value.item() == 1.0


def test_the_quantum_allows_for_the_error_of_a_value():
    """The values may be as small as 2⁻²⁰, and a difference as small as the square of that."""
    values = Columns(np.ones((1, 1)), np.array([1.0 - 2.0**-20]))
    sums = SimpleNamespace(_rational=(None, None, 1))
    assert 0.0 < points.FlipSums._quantum(sums, values, np.ones(1, object)) <= 2.0**-40


def test_the_errors_of_a_box_round_up():
    for rng in seeds(20):
        errors, (centre, reach) = rng.random(2), rng.random((2, 1))
        found = Neighbourhoods.errors(SimpleNamespace(_errors=errors), centre, reach)
        assert affine(exact(centre) + exact(reach)) @ exact(errors) <= found


def test_a_screen_holds_boxes_that_are_a_few_doubles_wide():
    screens = SimpleNamespace(_whole=SimpleNamespace(chosen=range(10**6)), _of_cube=lambda *x: x)
    for first in range(8):
        centres, reach = 1.5 + 2.0**-52 * np.array([[first], [first + 1]]), 1.49 * 2.0**-52
        size, place = exact(Neighbourhoods.around(screens, centres, np.full((2, 1), reach)))
        assert (abs(exact(centres) - size * place) + Fraction(reach) <= size).all()


def test_deltas_next_to_the_chance_of_a_flip():
    deviations = np.random.default_rng(0).random(200)
    for toward in 0.0, 1.0:
        deltas = np.nextafter(flip_probability(deviations), toward)
        truth = exact(deltas) * (1 + exact(deviations)) <= exact(deviations)
        assert (may_flip(deltas, deviations) == truth).all()
