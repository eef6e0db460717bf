"""Local models hold what they claim, on boxes from tiny to large, stable or not."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
import twin
from systems import CATALOGUE, case, pairs

from setregions.arithmetic.products import accurate_product
from setregions.arithmetic.signals import Affine
from setregions.arithmetic.taylor import OverBoxes
from setregions.engine import comparisons as layout
from setregions.paving.extent import _chart

LEAST = Fraction(1, 2**2000)
LOCAL = [name for name in CATALOGUE if name.startswith(("sps", "spcr", "lscr")) and "&" not in name]


def random_boxes(rng, count, d):
    """Centres from near the estimate to far past the unit pole, and uneven reaches."""
    centres = rng.normal(size=(count, d)) * rng.choice([0.3, 2.0, 8.0, 40.0], (count, 1))
    sizes = np.geomspace(1e-4, 4.0, count)
    sizes[:2] = 1e-14, 1e-8
    return centres, sizes[:, None] * rng.uniform(0.2, 1.0, (count, d))


def points_of(rng, centre, reach):
    """A corner and an inner point, exactly."""
    corner = rng.choice([-1, 1], len(centre))
    for xi in twin.exact([corner, rng.integers(-7, 8, len(centre)) / 8]):
        yield [c + r * x for c, r, x in zip(*twin.exact([centre, reach]), xi, strict=True)]


def claim(row, z):
    """The bounds that a row gives at z, exactly."""
    if not np.isfinite(row[layout.REMAINDER]):
        return -math.inf, math.inf
    vectors = twin.exact(row[layout.VECTORS :].reshape(-1, len(z)))
    value, remainder, noise = twin.exact(row[[layout.VALUE, layout.REMAINDER, layout.NOISE]])
    if abs(value) == 1 and remainder == 0:  # a constant that stands for the sign alone
        return (LEAST, math.inf) if value > 0 else (-math.inf, -LEAST)
    delta = [x - c for x, c in zip(z, vectors[layout.CENTRE], strict=True)]
    value += twin.dot(vectors[layout.GRADIENT], delta)
    value += twin.dot([twin.dot(line, delta) for line in vectors[layout.HESSIAN :]], delta)
    doubt = remainder + noise * (1 + sum(map(abs, delta))) ** 2
    return value - doubt, value + doubt


def claims(name, rng, centres, reach, chart=None):
    """For each test, rows of (low, Z_i − Z_0, high) at points of the boxes."""
    (region, exact), d = case(name), centres.shape[1]
    to_theta = twin.exact(region.frame.homogeneous()[1:])
    to_z = twin.exact(np.eye(d + 1) if chart is None else chart)
    sources = [x for x in region.comparisons(region.frame, chart).sources if not x.opposite]
    boxes, functions = np.divmod(np.arange(len(centres) * (region.m - 1)), region.m - 1)
    for source, test in zip(sources, twin.tests_of(exact), strict=True):
        with np.errstate(all="ignore"):
            rows = source.fitter.fit(centres, reach, boxes, functions)
        found = []
        for k in range(len(centres)):
            for w in points_of(rng, centres[k], reach[k]):
                x = [twin.dot(line, [1, *w]) for line in to_z]
                reference, *others = test.z_values([twin.dot(line, x) / x[0] for line in to_theta])
                for row, other in zip(rows[boxes == k], others, strict=True):
                    low, high = claim(row, w)
                    found.append((low, other - reference, high))
        yield found


def check_signs(found):
    claimed = [(low > 0, value) for low, value, high in found if low > 0 or high < 0]
    assert all(value > 0 if positive else value < 0 for positive, value in claimed)
    assert len(claimed) > len(found) / 4


@pytest.mark.parametrize("name", LOCAL)
def test_rows_enclose_the_differences(name):
    rng = np.random.default_rng(LOCAL.index(name))
    centres, reach = random_boxes(rng, 8, len(case(name).region.names))
    edge = case(name).region.frame.to_frame(pairs(name)[0])
    centres[::2] = np.resize(edge, centres[::2].shape)  # where some sign is open in every box
    modelled = 0
    for found in claims(name, rng, centres, reach):
        check_signs(found)
        # Rows are in units of a power of two, which the sharp ones show.
        finite = [x for x in found if x[1] and -math.inf < x[0] < x[2] < math.inf]
        sharp = [x for x in finite if x[2] - x[0] < abs(x[0]) / 8]
        for unit in {Fraction(2) ** round(math.log2(low / value)) for low, value, _ in sharp}:
            assert all(low <= unit * value <= high for low, value, high in found)
        modelled += len(sharp)
    assert modelled


@pytest.mark.parametrize("name", [name for name in LOCAL if not name.startswith("sps")])
def test_rows_have_the_right_signs_on_the_way_to_infinity(name):
    rng, d = np.random.default_rng(LOCAL.index(name)), len(case(name).region.names)
    axis, reach = rng.integers(d), np.geomspace(1e-6, 0.3, 5)[:, None] * np.ones(d)
    centres = rng.uniform(-0.6, 0.6, (5, d))
    centres[::2, axis] = -1.0 + 1.001 * reach[::2, axis]
    for found in claims(name, rng, centres, reach, _chart(d, axis, rng.choice([-1, 1]), 7.92)):
        check_signs(found)


def convolved(x, taps):
    return [sum(a * x[t - k] for k, a in enumerate(taps[: t + 1])) for t in range(len(x))]


def divided(x, taps):
    y = []
    for value in x:
        y.append(value - sum(a * past for a, past in zip(taps[1:], y[::-1], strict=False)))
    return y


@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize("poles", [[0.5], [0.98], [-1.0], [1.4], [0.9, 0.9], [1.2, -0.3]], ids=str)
def test_taylor_models_contain_filtered_signals(poles, degree):
    rng, n, d = np.random.default_rng(degree), 14, 2
    polynomial = np.column_stack([np.poly(poles), np.eye(len(poles) + 1, d, -1)])
    sources = [Affine(x) for x in (rng.normal(size=(n, 3)), rng.normal(size=(3, 3)), polynomial)]
    maps = {x: accurate_product(x.matrix, np.eye(d + 1)) for x in sources}
    reach = np.array([1e-15, 1e-6, 1e-3, 0.03, 0.5])[:, None] * rng.uniform(0.3, 1, (5, d))
    centres, signs = rng.normal(scale=0.01, size=(5, d)), rng.choice([-2, -1, 0, 1, 2], (5, n))
    space = OverBoxes(maps, centres, reach, np.arange(5), degree)
    x, B, A = map(space.affine, sources)
    filtered = x.signed(signs).convolved(B).divided(A)
    models = [x.divided(A), filtered, filtered.divided(A), filtered * x + x]
    assert all(model.error[0] < 1e-6 * model.size[0] for model in models)

    for k, xi in itertools.product(range(5), itertools.product([-1, 1], repeat=d)):
        z = [c + r * s for c, r, s in zip(*twin.exact([centres[k], reach[k]]), xi, strict=True)]
        x, B, A = ([twin.dot(row, [1, *z]) for row in twin.exact(s.matrix)] for s in sources)
        filtered = divided(convolved(twin.signed(signs[k], x), B), A)
        mixed = [a * b + b for a, b in zip(filtered, x, strict=True)]
        signals = [divided(x, A), filtered, divided(filtered, A), mixed]
        powers = np.prod(np.power(xi, space.monomials.exponents), axis=1).tolist()
        for model, signal in zip(models, signals, strict=True):
            values = [twin.dot(c, powers[: len(c)]) for c in twin.exact(model.coefficients[k].T)]
            misses = [a - b for a, b in zip(values, signal, strict=True)]
            assert twin.dot(misses, misses) <= model.error[k] ** 2
