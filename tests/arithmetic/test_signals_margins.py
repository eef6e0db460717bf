"""Taylor models of signals in one variable, with their remainders placed at the worst."""

import math
from fractions import Fraction
from types import SimpleNamespace

import numpy as np

from setregions.arithmetic.functions import program as op
from setregions.arithmetic.products import Columns
from setregions.arithmetic.signals import filters
from setregions.arithmetic.signals.joining import joined
from setregions.arithmetic.signals.roots import root_near
from setregions.arithmetic.signals.spaces import Affine, Fixed
from setregions.arithmetic.signals.taylor import Taylor
from setregions.arithmetic.signals.taylor_spaces import AtPoints, Map, OverBoxes, TaylorSpace
from setregions.models.base import SignalModel
from tests.support.margins import (
    SIGNS,
    corners,
    exact,
    is_within,
    pick,
    polynomial_at,
    refusal,
    seeds,
    signed,
    sparse,
    taylor,
)

FIRST_BOX = np.zeros(1, np.int64)
SPACE = TaylorSpace(1, 2, 1, FIRST_BOX)


def holds(model, xi, signal):
    return is_within(polynomial_at(model.coefficients[0], xi) - signal, model.error[0])


def worst(model, xi, side=1, sample=0):
    """The signal whose whole remainder lies in one sample."""
    signal = polynomial_at(model.coefficients[0], xi)
    signal[sample] += side * Fraction(model.error[0])
    return signal


def divided(signal, taps):
    result = signal.copy()
    for t in range(1, len(result)):
        result[t] -= sum(tap * result[t - lag] for lag, tap in enumerate(taps[1 : t + 1], 1))
    return result


def test_sums_and_products():
    for rng in seeds(100):
        a, b = (
            taylor(SPACE, sparse(rng, pick(rng, 1, 3), 1), sparse(rng, share=0.4)) for _ in range(2)
        )
        x, y = worst(a, 1), worst(b, 1)
        assert holds(a + b, 1, x + y)
        assert holds(a * b, 1, x * y)
        assert holds(a.convolved(b), 1, x * y)
        assert holds(a.signed(np.full((1, 1), -2, np.int8)), 1, -2 * x)
        assert holds(a.as_denominator(), 1, np.array([1, *x]))
        assert holds(a.at_most(np.zeros(1)), 1, 0 * x) or a.error[0] < a.size[0]
        unknown = taylor(SPACE, a.coefficients[0], math.inf)
        assert holds(unknown.at_most(np.full(1, 0.3)), 1, exact([-0.3]))


def test_the_bounds_of_a_model_round_up():
    """Each is handed over as a computed sum."""
    for rng in seeds(20):
        parts = rng.random((3, 1)) * [[1.0], [1e-3], [1e-6]]
        model = Taylor(SPACE, parts[None], parts.sum(axis=0), parts.sum(axis=0), False)
        for bound in model.error, model.size, model._peak(), model._total():
            assert exact(parts).sum() <= bound[0]


def random_taps(rng):
    taps = np.array([[1.0, -pick(rng, 0.0, 0.1, 0.9, 1.5)], [0.0, -0.1 * sparse(rng)]])
    return taylor(SPACE, taps, 0.05 * sparse(rng, share=0.4))


def test_recursions():
    for rng in seeds(80):
        taps, coefficients = random_taps(rng), np.zeros((3, 5))
        coefficients[:, 0] = sparse(rng, 3)
        model = taylor(SPACE, coefficients, sparse(rng, share=0.3))
        assert holds(model.divided(taps), 1, divided(worst(model, 1), worst(taps, 1, -1, 1)))


def test_gains_of_recursions():
    for rng in seeds(60):
        taps, pulse = random_taps(rng), exact(np.eye(1, 20)[0])
        weights, gains = taps._inverse(len(pulse))
        (gain, drift), weights = gains[0], exact(weights[0]) / exact(weights[0, 0])
        truth = worst(taps, 1, -1, 1)
        response = divided(pulse, truth)
        assert abs(response) @ weights <= gain
        assert (
            abs((truth[1] - exact(taps.coefficients[0, 0, 1])) * response[:-1]) @ weights[1:]
            <= drift
        )


def test_the_drift_of_a_filter_with_an_exact_error():
    for rng in seeds(20):
        error, out = 0.5 * rng.random(1), np.empty((1, 2))
        filters.inverse_gains(np.ones((1, 1, 1)), error, np.empty((2, 1)), np.empty((1, 1)), out)
        assert 1 / (1 - exact(error[0])) <= out[0, 0]
        assert 1 / (1 - exact(error[0])) - 1 <= out[0, 1]


def test_roots():
    enclosed = 0
    for rng in seeds(300):
        root = pick(rng, 0.5, rng.uniform(0.3, 1.0), rng.uniform(0.3, 1.0))
        others = [root * pick(rng, 1.1, 2.0, -3.0)] * pick(rng, 0, 1)
        centre = np.poly([root, *others])[::-1]
        size = pick(rng, 0.0, 1e-4, 0.01, 0.1)
        slopes = size * signed(rng, len(centre), orders=1)
        model = taylor(SPACE, [centre, slopes], sparse(rng, share=0.4) * max(size, 1e-7))
        found = root_near(model, np.array([root * pick(rng, 1.0, 1.0, 1.0 + 5e-7, 1.0 - 5e-7)]))
        if found.error[0] == math.inf:
            continue
        enclosed += 1
        for xi, side in corners(2):
            for sample in range(len(centre)):
                taps = worst(model, xi, side, sample)
                low, high = (polynomial_at(taps, worst(found, xi, s)[0]) for s in SIGNS)
                assert low * high <= 0
    assert enclosed > 150


def test_where_signals_come_from():
    identity = np.array([op.INPUT], np.int8), np.zeros((1, 2), int), np.zeros(1), FIRST_BOX
    for rng in seeds(40):
        source, columns = Affine(rng.random((1, 2))), Columns(rng.random((1, 2)), sparse(rng, 2))
        centre, reach = rng.random((2, 1, 1))
        model = OverBoxes({source: Map.of(columns)}, centre, reach, FIRST_BOX, 2).affine(source)
        point = np.array([1, (exact(centre) + exact(reach)).item()])
        truth = (exact(columns.value) + exact(columns.error)) @ point
        assert holds(model, 1, truth)
        assert holds(model.space.run(op.Program(*identity), [model], 1)[0], 1, truth)
        weights = np.array([[1.0], [centre.item()]])
        truth = (exact(source.matrix) @ exact(weights))[0]
        assert holds(SPACE.fixed(Fixed(source.matrix, weights), 0), 0, truth)
        assert holds(AtPoints(centre, FIRST_BOX).affine(source), 0, truth)


def test_the_gain_of_a_recursion_that_cancels():
    for rng in seeds(6):
        taps, pulse = np.poly([rng.uniform(0.85, 0.95)] * 7), exact(np.eye(1, 60)[0])
        weights, out = np.empty((1, 60)), np.empty((1, 2))
        filters.inverse_gains(taps[None, None], np.zeros(1), np.empty((2, 60)), weights, out)
        response = divided(pulse, exact(taps))
        assert abs(response) @ exact(weights[0]) / exact(weights[0, 0]) <= out[0, 0]


def test_the_size_of_a_recursion_that_underflows():
    found = taylor(SPACE, [[1e-170]]).divided(taylor(SPACE, [[1.0]]))
    assert found.size[0] >= 1e-170


def test_a_unit_whose_inverse_would_overflow_is_refused():
    assert "too small" in refusal(SignalModel.unit.func, SimpleNamespace(y=np.array([1e-320])))


def test_the_gain_of_a_response_that_fades():
    """1/(1 − a·delay^lag) for a from 1/4 to 3/4. With lag 3, zeros do not end the response."""
    for lag, n in (1, 20), (1, 202), (1, 2000), (3, 20), (3, 2000):
        taps, out = np.zeros((1, 2, lag + 1)), np.empty((1, 2))
        taps[0, 0, 0], taps[0, :, lag] = 1.0, (-0.5, 0.25)
        filters.inverse_gains(taps, np.zeros(1), np.full((2, n), np.nan), np.empty((1, n)), out)
        assert sum(Fraction(3, 4) ** k for k in range(-(-n // lag))) <= Fraction(out[0, 0])
        assert out[0, 0] < 4.001


def test_the_remainders_of_joined_signals():
    parts = [taylor(SPACE, [[1.0]], error) for error in (0.3, 0.4)]
    assert holds(joined(parts), 0, np.concatenate([worst(part, 0) for part in parts]))
