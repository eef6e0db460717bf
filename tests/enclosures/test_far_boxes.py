"""The quick proof that a small LAD, robust or oracle region is bounded."""

import numpy as np
import pytest

import setregions as sr
from setregions.enclosures.signs.far_boxes import RADIUS
from tests.support.cases import random_data


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize(
    ("method", "options"),
    [(sr.LADSPS, {}), (sr.OracleSPS, {"deviation": 0.1}), (sr.RobustLADSPS, {"asymmetry": 0.05})],
)
def test_no_member_lies_beyond_a_proven_radius(method, options, d):
    rng, outcomes = np.random.default_rng(d), set()
    for n in [4, 5, 6, 8, 10, 12, 16, 24, 48] * 2:
        region = method(sr.LinearRegression(*random_data(d, n)), 0.9, m=20, rng=rng, **options)
        z = rng.normal(size=(300, d))
        z *= RADIUS / np.abs(z).max(axis=1, keepdims=True) / rng.random((300, 1)) ** 0.5
        is_proven = region.known_extent() == ("bounded", RADIUS)
        outcomes.add((is_proven, bool(region.contains(region.frame.to_parameters(z)).any())))
    assert outcomes >= {(True, False), (False, True)} and (True, True) not in outcomes
