import numpy as np
import pytest
import systems

import setregions as sr


@pytest.mark.parametrize("name", systems.PLANAR | systems.SOLID)
@pytest.mark.parametrize("width", [1.0, 30.0])
def test_a_grid_agrees_with_the_exact_test(name, width):
    region = systems.case(name).region
    spread = width * np.array([-0.43, 0.37])
    grid = region.grid(region.estimate[:, None] + spread, points=7)
    assert np.array_equal(grid.inside, region.contains(grid.points))


def test_undefined_points_of_a_grid_are_outside():
    x = np.linspace(1, 2, 20)
    y = 0.1 * x + np.random.default_rng(0).normal(size=20)
    model = sr.NonlinearRegression(lambda x, t: np.sqrt(t[0]) * x, x, y + 0.2, [0.1])
    region = sr.SPS(model, rng=0)
    grid = region.grid([[-1, 1]], points=40)
    assert grid.inside.any()
    assert np.array_equal(grid.inside, region.contains(grid.points))
