"""Models from the sums of a cell, and from ceilings, against the exact Z."""

import functools
import math
import pickle
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from scipy.signal import lfilter

import setregions as sr
from setregions.arithmetic.monomials import monomials
from setregions.enclosures.taylor import box_models, cell_tree, rough
from setregions.enclosures.taylor.box_models import BoxModels
from setregions.enclosures.taylor.projection import ABOVE, LEAST, MOST
from setregions.engine.budget import Budget
from setregions.runtime.guards import standard_fp_state
from setregions.sets import bounding
from setregions.verification.reference import models
from tests.support import checks, reference, systems


def record(n, noise=0.3, seed=0):
    u, w = np.random.default_rng(seed).normal(size=(2, n))
    return u, lfilter([0.0, 1.0, 0.4], [1.0, -0.5], u) + noise * lfilter([1, 0.4], [1, -0.5], w)


def polynomial(kind, n=40, level=0.0, **options):
    u, y = record(n)
    u, y, options = u + level, y + 2.8 * level, {"initial": "zero"} | options
    return systems.System(kind(u, y, **options), models.Polynomial(u, y, **options))


PLANTS = {
    "ARX": lambda: systems.system((0.9, -0.3, 1.0, 0.5), na=2, nb=2, n=40),
    "ARX, offset": lambda: systems.system((0.6, 1.0, 2.0), n=40, offset=True),
    "AR": lambda: systems.system((0.6, -0.3, 0.1), na=3, n=40, inputs=0),
    "ARMAX": lambda: polynomial(sr.ARMAX, na=1, nb=2, nc=1),
    "ARMAX, steady": lambda: polynomial(
        sr.ARMAX, level=1.0, na=1, nb=1, nc=1, offset=True, initial="steady"
    ),
    "output error": lambda: polynomial(sr.OutputError, nb=2, nf=1, offset=True),
    "Box-Jenkins": lambda: polynomial(sr.BoxJenkins, nb=2, nc=1, nd=1, nf=1),
}


def exact_point(frame, centre, half, xi):
    z = [c + h * x for c, h, x in zip(*reference.exact([centre, half, xi]), strict=True)]
    return [reference.dot(line, [1, *z]) for line in reference.exact(frame.homogeneous()[1:])]


@pytest.mark.parametrize("most_error", [cell_tree._MOST_ERROR, 1e4], ids=["usual", "wide cells"])
@pytest.mark.parametrize("name", PLANTS)
def test_a_cell_encloses_z_on_the_boxes_within_it(name, most_error, monkeypatch):
    """In wide cells, the signals' remainders are most of a small box's error."""
    monkeypatch.setattr(cell_tree, "_MOST_ERROR", most_error)
    plant, rng = PLANTS[name](), np.random.default_rng(len(name))
    region = systems.sps(plant).region
    frame, d = region.frame.led_by(region.nonlinear), len(region.names)
    cells = region.inequalities(frame).sources[-1].builder._cells
    half = np.repeat(2.0 ** -np.array([[1], [2], [3], [4], [6]]), d, axis=1)
    centres = half * (2 * np.floor(rng.uniform(-1.5, 1.5, half.shape) / (2 * half)) + 1)
    unit = Fraction(getattr(plant.model, "unit", None) or region._fit.unit) ** 2
    boxes, sharp = np.arange(len(half)), 0
    for rows in 0 * boxes, 1 + boxes:
        found = standard_fp_state(cells.models)(centres, half, boxes, rows, np.zeros(len(rows)))
        for k, row, quadratic, bound in zip(boxes, rows, *found[:2], strict=True):
            xi = rng.choice([-1, 1], d)
            z_values = reference.dynamic_sps(plant.reference, region.signs[[row]])
            value = z_values(exact_point(frame, centres[k], half[k], xi))[0] / unit
            assert not (value < bound[LEAST] or value > bound[MOST])
            if math.isfinite(bound[ABOVE]):
                powers = np.prod(xi ** monomials(d, 2).exponents, axis=1).tolist()
                assert (
                    abs(value - reference.dot(reference.exact(quadratic), powers)) <= bound[ABOVE]
                )
                sharp += bound[ABOVE] < value / 20
    assert sharp >= (4 if most_error < 1.0 else 1)


@functools.cache
def armax():
    return systems.sps(polynomial(sr.ARMAX, 200, na=1, nb=2, nc=1))


def test_limits_of_armax_close_in_a_frame_that_its_filters_lead():
    found = armax().region.bounds(tol=0.1)
    assert found.gap <= 0.1 and found.status == "converged"
    members = checks.members_near_limits(armax().region, np.eye(4), found)
    assert all(map(armax().reference.contains, [*found.witnesses[3], members[0]]))


def test_a_turned_frame_maps_both_ways_and_keeps_its_volume():
    frame, z = armax().region.frame, np.random.default_rng(0).normal(size=(5, 4))
    turned = pickle.loads(pickle.dumps(frame.led_by([0, 3])))
    assert not turned.matrix[[0, 3], 2:].any() and frame.led_by([0, 1]) is frame
    misses = np.abs(turned.to_frame(turned.to_parameters(z)) - z)
    assert (misses <= 2 * turned.rounding(np.abs(z).max(axis=0))).all()
    assert turned.volume(1.0, 1.0) == pytest.approx(frame.volume(1.0, 1.0))


def test_a_controller_for_such_a_frame_is_proven_for_every_witness():
    """The plant's own parameters then depend on the axis of c too."""
    region = armax().region
    box = region.bounds(tol=0.1).outer
    controller = sr.PlantSet(region, box).tune(ms=2.0)
    q = np.exp(-1j * np.linspace(1e-3, np.pi, 400))
    for a, b1, b2, _ in np.concatenate(region.bounds(tol=0.1).witnesses):
        loop = controller(1 / q) * (b1 * q + b2 * q * q) / (1 - a * q)
        assert 1.3 < np.abs(1 / (1 + loop)).max() <= 2.0


def test_kept_sums_change_neither_a_result_nor_its_work():
    budgets = [Budget(workers=k, work_limit=0.4) for k in (1, 2, 1)]
    search = functools.partial(standard_fp_state(bounding.bounds), armax().region, None, 0.1, None)
    with mock.patch.object(cell_tree, "_kept", type(cell_tree._kept)(1)):
        first = search(budgets[0])
    assert all(np.array_equal(first.inner, search(x).inner, equal_nan=True) for x in budgets[1:])
    assert len({x.spent for x in budgets}) == 1


def test_a_long_record_is_read_for_a_few_cells_only():
    u, y = record(4000, 0.1)
    region = sr.SPS(sr.OutputError(u, y, nb=1, nf=1, initial="zero"), 0.8, m=20, rng=1)
    with mock.patch.object(BoxModels, "_from_data", side_effect=AssertionError):
        paving = region.pave(1e-3)
    assert paving.gap <= 1e-3
    checks.check_vertices(paving, region.contains, count=20)


def test_a_record_so_long_that_the_reference_is_a_batch_of_its_own(monkeypatch):
    """Its output is not simulated, so its signals have a lower degree than the other rows'."""
    u, noise = np.random.default_rng(0).normal(size=(2, 4001))
    y = lfilter([1.0], [1.0, -0.5], np.roll(u, 1) + 0.1 * noise)
    region = sr.SPS(sr.ARX(u, y, 1, 1), 0.8, m=20, rng=1)
    for module in box_models, rough:
        monkeypatch.setattr(module, "DOUBLES", 1)
    checks.check_vertices(paving := region.pave(1e-3), region.contains, count=20)
    grid = region.grid(paving.bounds, 6)
    assert grid.inside.any() and np.array_equal(grid.inside, region.contains(grid.points))


@pytest.mark.parametrize("offset", [False, True])
def test_ceilings_hold_everywhere_though_two_columns_share_a_product(offset):
    plant = systems.system((0.6, 1.0, 0.5, 2.0)[: 3 + offset], nb=2, n=120, offset=offset)
    region, exact = systems.spcr(plant)
    polynomials = region.inequalities(region.frame).sources[0].builder.polynomials
    ceilings, d = polynomials.ceilings, len(region.names)
    assert ceilings[1:].max() < 0.6 * plant.model.n
    z = np.random.default_rng(0).normal(size=(6, d)) * np.geomspace(1.0, 1e6, 6)[:, None]
    for theta in region.frame.to_parameters(z):
        assert all(x <= y for x, y in zip(exact.z_values(theta), ceilings, strict=True))


def test_the_parts_of_a_wide_box_raise_the_least_z_0():
    region, exact = systems.spcr(systems.system((0.6, 1.0, 0.5), nb=2, n=300))
    polynomials = region.inequalities(region.frame).sources[0].builder.polynomials
    centres, half = np.array([[24.0, 8.0, -8.0], [-8.0, 8.0, 24.0]]), np.full((2, 3), 8.0)
    boxes, rows = np.divmod(np.arange(18), 9)
    raised, _ = standard_fp_state(polynomials.pairs)(centres, half, boxes, 1 + rows)
    plain = standard_fp_state(polynomials._references)(centres, half)
    assert (raised.bounds[:, LEAST] > 2 * plain.bounds[:, LEAST]).any()
    for k, xi in np.ndindex(2, 8):
        corner = 2 * np.array(np.unravel_index(xi, (2, 2, 2))) - 1
        theta = exact_point(region.frame, centres[k], half[k], corner)
        assert raised.bounds[k, LEAST] <= exact.z_values(theta)[0]
