"""Faults that the campaign found, each at its smallest."""

import numpy as np
import pytest
from campaign import processor

import setregions as sr


@pytest.mark.parametrize("state", processor.STATES)
def test_differences_are_rounded_to_nearest_in_every_state(state):
    """Directed rounding would make the differences of the noise asymmetric."""
    X, y = [1.0, 2.0, 3.0, 5.0, 1.0, 4.0], [1e-20, 1.0, -1e-20, 1.0, 0.0, 5e-324]
    model = sr.LinearRegression(X, y)
    with processor.changed(state):
        differenced = model.differenced()
    assert differenced.y.tolist() == [1.0, 1.0, 5e-324]


def test_subnormal_outputs_of_a_polynomial_model_are_refused_without_a_warning():
    u, y = np.random.default_rng(0).normal(size=(2, 8))
    with pytest.raises(ValueError, match="overflows"):
        sr.SPS(sr.OutputError(u, 1e-315 * y, 1, 1), rng=1)
