"""Local models hold what they claim, on boxes from tiny to large, stable or not."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from setregions.arithmetic.monomials import monomials
from setregions.arithmetic.products import accurate_product
from setregions.arithmetic.signals.roots import dominant_poles, root_near
from setregions.arithmetic.signals.spaces import Affine
from setregions.arithmetic.signals.taylor_spaces import Map, OverBoxes
from setregions.enclosures.taylor import projection
from setregions.engine import enclosure_table as layout
from setregions.sets.extent import _chart
from tests.support import reference
from tests.support.systems import CATALOGUE, case, pairs, sps, system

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
    for xi in reference.exact([corner, rng.integers(-7, 8, len(centre)) / 8]):
        yield [c + r * x for c, r, x in zip(*reference.exact([centre, reach]), xi, strict=True)]


def claim(row, z):
    """The bounds that a row gives at z, exactly."""
    if not np.isfinite(row[layout.REMAINDER]):
        return -math.inf, math.inf
    vectors = reference.exact(row[layout.VECTORS :].reshape(-1, len(z)))
    value, remainder, noise = reference.exact(
        row[[layout.VALUE, layout.REMAINDER, layout.ROUNDOFF]]
    )
    if abs(value) == 1 and remainder == 0:  # a constant that stands for the sign alone
        return (LEAST, math.inf) if value > 0 else (-math.inf, -LEAST)
    delta = [x - c for x, c in zip(z, vectors[layout.CENTRE], strict=True)]
    value += reference.dot(vectors[layout.GRADIENT], delta)
    value += reference.dot(
        [reference.dot(line, delta) for line in vectors[layout.HESSIAN :]], delta
    )
    allowance = remainder + noise * (1 + sum(map(abs, delta))) ** 2
    return value - allowance, value + allowance


def claims(name, rng, centres, reach, chart=None):
    """For each test, rows of (low, Z_i − Z_0, high) at points of the boxes."""
    (region, exact), d = case(name), centres.shape[1]
    to_theta = reference.exact(region.frame.homogeneous()[1:])
    to_z = reference.exact(np.eye(d + 1) if chart is None else chart)
    sources = [x for x in region.inequalities(region.frame, chart).sources if not x.opposite]
    boxes, functions = np.divmod(np.arange(len(centres) * (region.m - 1)), region.m - 1)
    for source, test in zip(sources, reference.tests_of(exact), strict=True):
        with np.errstate(all="ignore"):
            rows = source.builder.fit(centres, reach, boxes, functions)
        found = []
        for k in range(len(centres)):
            for w in points_of(rng, centres[k], reach[k]):
                x = [reference.dot(line, [1, *w]) for line in to_z]
                own, *others = test.z_values([reference.dot(line, x) / x[0] for line in to_theta])
                for row, other in zip(rows[boxes == k], others, strict=True):
                    low, high = claim(row, w)
                    found.append((low, other - own, high))
        yield found


def check_signs(found):
    claimed = [(low > 0, value) for low, value, high in found if low > 0 or high < 0]
    assert all(value > 0 if positive else value < 0 for positive, value in claimed)
    assert len(claimed) > len(found) / 4


@pytest.mark.parametrize("name", LOCAL)
def test_quadratics_enclose_the_differences(name):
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
def test_enclosures_have_the_right_signs_on_the_way_to_infinity(name):
    rng, d = np.random.default_rng(LOCAL.index(name)), len(case(name).region.names)
    axis, reach = rng.integers(d), np.geomspace(1e-6, 0.3, 5)[:, None] * np.ones(d)
    centres = rng.uniform(-0.6, 0.6, (5, d))
    centres[::2, axis] = -1.0 + 1.001 * reach[::2, axis]
    for found in claims(name, rng, centres, reach, _chart(d, axis, rng.choice([-1, 1]), 7.92)):
        check_signs(found)


@pytest.mark.parametrize(
    ("inputs", "offset", "ridge"), [(0, False, 0), (1, False, 0), (1, True, 0), (1, True, 0.5)]
)
@pytest.mark.parametrize("others", [[], [0.4], [0.3 + 0.4j, 0.3 - 0.4j]], ids=len)
def test_models_enclose_z_past_the_unit_circle(others, inputs, offset, ridge):
    """Rows give only signs this far from the region, so check the models behind them."""
    rng, na = np.random.default_rng(len(others)), len(others) + 1
    truth, *thetas = (
        [*-np.poly([pole, *others])[1:].real, *[1.0] * (inputs + offset)]
        for pole in (0.5, 1.3, 2.0, -1.5, 1.6)
    )
    plant = system(truth, na, n=21 + na, inputs=inputs, offset=offset)
    region, d = sps(plant, ridge=ridge).region, len(truth)
    builder = region.inequalities(region.frame).sources[0].builder
    assert builder._formula.variant.applies(np.array(thetas)).all()
    centres = region.frame.to_frame(np.array(thetas))
    reach = rng.permutation([1e-9, 1e-4, 1e-2, 0.1])[:, None] * rng.uniform(0.2, 1.0, (4, d))
    boxes, rows = np.arange(8) // 2, np.arange(1, 9)
    quadratics, bounds, _ = builder._either(None, centres, reach, boxes, rows, np.zeros(8))
    to_theta, sharp = reference.exact(region.frame.homogeneous()[1:]), 0
    for k, row, quadratic, bound in zip(boxes, rows, quadratics, bounds, strict=True):
        xi = rng.choice([-1, 1], d)
        z = [
            c + r * x for c, r, x in zip(*reference.exact([centres[k], reach[k], xi]), strict=True)
        ]
        theta = [reference.dot(line, [1, *z]) for line in to_theta]
        (value,) = reference.dynamic_sps(plant.reference, region.signs[[row]], ridge)(theta)
        value /= Fraction(region._fit.unit) ** 2
        assert not (value < bound[projection.LEAST] or value > bound[projection.MOST])
        below, above = bound[[projection.BELOW, projection.ABOVE]].tolist()
        if math.isfinite(above - below):
            powers = np.prod(xi ** monomials(d, 2).exponents, axis=1).tolist()
            assert below <= value - reference.dot(reference.exact(quadratic), powers) <= above
            sharp += above - below < value / 1000
    assert sharp >= 2


@pytest.mark.parametrize("poles", [[1.3], [-1.5, 0.4], [2.0, 0.5j, -0.5j], [1.5, 1.4]], ids=str)
def test_a_polynomial_changes_sign_across_its_enclosed_root(poles):
    rng = np.random.default_rng(0)
    source = Affine(np.column_stack([np.poly(poles), np.eye(len(poles) + 1, 2, -1)]))
    reach = np.array([1e-15, 1e-8, 1e-5, 1e-3, 0.03, 0.5])[:, None] * rng.uniform(0.3, 1, (6, 2))
    maps = {source: Map.of(accurate_product(source.matrix, np.eye(3)))}
    polynomial = OverBoxes(maps, 0 * reach, reach, np.arange(6), 2).affine(source)
    root = root_near(polynomial, np.full(6, 1 / poles[0]))
    assert (root.error[:3] < 1e-5).all()
    for k in np.flatnonzero(np.isfinite(root.error)):
        for xi in itertools.product([-1, 0, 1], repeat=2):
            z = [1, *reference.signed(xi, reference.exact(reach[k]))]
            taps = [reference.dot(row, z) for row in reference.exact(source.matrix)]
            w = reference.dot(reference.exact(root.coefficients[k, :, 0]), [1, *xi])
            ends = (w + side * Fraction(root.error[k]) for side in (-1, 1))
            assert math.prod(sum(a * x**j for j, a in enumerate(taps)) for x in ends) <= 0


def test_only_a_real_pole_is_dominant():
    taps = np.array([np.poly(x) for x in ([0.5, -2.0, 1.0], [1.5, 1j, -1j], [0.5, 2j, -2j])])
    assert dominant_poles(taps) == pytest.approx([-2.0, 1.5, 0.0])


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
    maps = {x: Map.of(accurate_product(x.matrix, np.eye(d + 1))) for x in sources}
    reach = np.array([1e-15, 1e-6, 1e-3, 0.03, 0.5])[:, None] * rng.uniform(0.3, 1, (5, d))
    centres, signs = rng.normal(scale=0.01, size=(5, d)), rng.choice([-2, -1, 0, 1, 2], (5, n))
    space = OverBoxes(maps, centres, reach, np.arange(5), degree)
    x, B, A = map(space.affine, sources)
    filtered = x.signed(signs).convolved(B).divided(A)
    models = [x.divided(A), filtered, filtered.divided(A), filtered * x + x]
    assert all(model.error[0] < 1e-6 * model.size[0] for model in models)

    for k, xi in itertools.product(range(5), itertools.product([-1, 1], repeat=d)):
        z = [
            c + r * s for c, r, s in zip(*reference.exact([centres[k], reach[k]]), xi, strict=True)
        ]
        x, B, A = (
            [reference.dot(row, [1, *z]) for row in reference.exact(s.matrix)] for s in sources
        )
        filtered = divided(convolved(reference.signed(signs[k], x), B), A)
        mixed = [a * b + b for a, b in zip(filtered, x, strict=True)]
        signals = [divided(x, A), filtered, divided(filtered, A), mixed]
        powers = np.prod(np.power(xi, space.monomials.exponents), axis=1).tolist()
        for model, signal in zip(models, signals, strict=True):
            values = [
                reference.dot(c, powers[: len(c)]) for c in reference.exact(model.coefficients[k].T)
            ]
            misses = [a - b for a, b in zip(values, signal, strict=True)]
            assert reference.dot(misses, misses) <= model.error[k] ** 2
