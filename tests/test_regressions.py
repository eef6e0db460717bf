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


@pytest.mark.parametrize("size", [1e-315, 1.7e308])
@pytest.mark.parametrize(
    "model",
    [
        lambda u, y: sr.OutputError(u, y, 1, 1),
        lambda u, y: sr.NonlinearRegression(lambda x, theta: theta[0] * x, u, y, [1.0]),
    ],
    ids=["polynomial", "nonlinear"],
)
def test_outputs_at_the_ends_of_the_doubles_are_refused(model, size):
    u, y = np.random.default_rng(0).uniform(0.9, 1.0, (2, 8))
    with pytest.raises(ValueError, match="outputs are too small or too large"):
        model(u, size * y)


@pytest.mark.parametrize("state", processor.STATES)
def test_constraints_keep_subnormal_constants_in_every_state(state):
    with processor.changed(state):
        constraints = sr.Constraints(lambda p: p[0] * 0.0 + p[0] * 5e-324, 5e-324, 1.0)
        verdicts = constraints.contains([[0.5], [1.0]])
    assert verdicts.tolist() == [False, True]
