"""One Taylor model about the estimate encloses the differences on all boxes within its own."""

import math
from unittest import mock

import numpy as np
import pytest
from scipy.signal import lfilter

import setregions as sr
from setregions.enclosures.taylor import box_models, long_records, rough
from setregions.enclosures.taylor.box_models import BoxModels
from tests.support.checks import check_vertices


def output_error(n, method=sr.SPS):
    u, noise = np.random.default_rng(n).normal(size=(2, n))
    y = lfilter([0.0, 1.0], [1.0, -0.5], u) + 0.1 * noise
    return method(sr.OutputError(u, y, nb=1, nf=1, initial="zero"), 0.8, m=20, rng=1)


@pytest.mark.parametrize("method", [sr.SPS, sr.SPCR])
@pytest.mark.parametrize("degree", [2, 3])
def test_a_short_record_whose_remainders_are_large(monkeypatch, method, degree):
    """The model from the data on a tiny box is all but exact, and must lie within the other."""
    for name, value in ("_LONG", 0), ("_ACCURATE", {degree: math.inf}), ("_OF_BEND", math.inf):
        monkeypatch.setattr(long_records, name, value)
    region, rng = output_error(200, method), np.random.default_rng(0)
    builder = region.inequalities(region.frame).sources[0].builder
    centres, half = rng.uniform(-7.9, 7.9, (20, 2)), np.geomspace([1e-6] * 2, 0.1, 20)
    boxes, rows, corner = np.arange(20), np.arange(20), np.ones(6)
    given = boxes, rows, np.zeros(20)
    quadratics, bounds, _ = builder._central._models(centres, half, *given)
    exact, slack, _ = builder._from_data._models(centres + half, 0.0 * half + 1e-12, *given)
    misses, radius = np.abs(quadratics @ corner - exact[:, 0]), bounds[:, long_records.ABOVE]
    assert (misses + slack[:, long_records.ABOVE] <= radius).all()
    assert (misses > 1e-4 * radius).any()


def test_boxes_beyond_the_model_are_read_from_the_data():
    region = output_error(4000)
    builder = region.inequalities(region.frame).sources[0].builder
    given = np.array([[7.0, 0.0], [0.0, -30.0]]), np.full((2, 2), 1.5), np.arange(2), np.arange(2)
    assert np.array_equal(builder.fit(*given), builder._from_data.fit(*given))


@pytest.mark.parametrize(("gap", "reads_again"), [(1e-3, False), (1e-6, True)])
def test_a_long_record_is_read_again_only_for_a_fine_paving(gap, reads_again):
    region, real = output_error(4000), BoxModels.fit
    with mock.patch.object(BoxModels, "fit", autospec=True, side_effect=real) as fit:
        paving = region.pave(gap)
    assert paving.gap <= gap
    assert any(type(call.args[0]) is BoxModels for call in fit.call_args_list) == reads_again
    check_vertices(paving, region.contains, count=20)


def test_a_record_so_long_that_the_reference_is_a_batch_of_its_own(monkeypatch):
    """Its output is not simulated, so its signals have a lower degree than the other rows'."""
    u, noise = np.random.default_rng(0).normal(size=(2, 4001))
    y = lfilter([1.0], [1.0, -0.5], np.roll(u, 1) + 0.1 * noise)
    region = sr.SPS(sr.ARX(u, y, 1, 1), 0.8, m=20, rng=1)
    for module in box_models, rough:
        monkeypatch.setattr(module, "DOUBLES", 1)
    check_vertices(paving := region.pave(1e-3), region.contains, count=20)
    grid = region.grid(paving.bounds, 6)
    assert grid.inside.any() and np.array_equal(grid.inside, region.contains(grid.points))
