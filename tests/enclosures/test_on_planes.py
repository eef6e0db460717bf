"""Witnesses that lie exactly on LAD's planes."""

from fractions import Fraction

import numpy as np
import pytest

import setregions as sr
from setregions.enclosures.signs.on_planes import on_nearest_planes
from tests.support import reference, systems
from tests.support.cases import random_data


def zeros(data, point):
    """How many residuals are exactly 0."""
    fractions = np.frompyfunc(Fraction, 1, 1)
    return int((fractions(data) @ fractions(np.append(1.0, point)) == 0).sum())


@pytest.mark.parametrize(("d", "planes"), [(3, 1), (4, 1), (6, 2)])
def test_a_close_double_is_found_on_the_nearest_planes(d, planes):
    model = sr.LinearRegression(*random_data(d, 200))
    frame, most = model.fit.frame, []
    for z in np.random.default_rng(d).normal(size=(10, d)):
        found = list(on_nearest_planes(model.data, frame, frame.to_parameters(z)))
        assert [zeros(model.data, x) for x in found] == list(range(1, len(found) + 1))
        most.append(sum(np.linalg.norm(frame.to_frame(x) - z) < 0.5 for x in found))
    assert np.median(most) == planes


def test_a_frame_may_be_turned_for_another_test_of_the_set():
    model = sr.LinearRegression(*random_data(4, 200))
    frame = model.fit.frame.led_by([3])
    points = frame.to_parameters(np.random.default_rng(0).normal(size=(10, 4)))
    found = [x for point in points for x in on_nearest_planes(model.data, frame, point)]
    assert len(found) > 5 and all(zeros(model.data, x) for x in found)


def test_limits_that_lie_on_included_planes_are_reached():
    X, y = random_data(3, 30)
    region = sr.LADSPS(sr.LinearRegression(X, y), 0.8, m=20, rng=1)
    _, exact = systems.one_sided(region, reference.asymmetric(X, y, region.signs, lad=True))
    bounds = region.bounds(tol=0.02)
    witnesses = bounds.witnesses.reshape(-1, 3)
    assert bounds.gap <= 0.02 and all(exact.contains(x) for x in witnesses)
    assert any(zeros(region.model.data, x) for x in witnesses)


def test_a_search_ends_at_an_included_line_without_doubles():
    region = sr.LADSPS(sr.LinearRegression(*random_data(2, 30)), 0.8, m=20, rng=5)
    bounds = region.bounds(tol=0.02)
    assert bounds.complete and bounds.gap > 0.2 and bounds.status not in ("time", "memory")
