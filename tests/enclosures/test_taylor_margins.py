"""Models of Z over a box, from signals of two samples in one variable."""

import itertools
import math
from fractions import Fraction
from types import SimpleNamespace
from unittest import mock

import numpy as np

from setregions.arithmetic.functions.enclosing import FIRST, REMAINDER
from setregions.arithmetic.monomials import monomials
from setregions.arithmetic.products import accurate_product
from setregions.arithmetic.signals.taylor import Taylor
from setregions.arithmetic.signals.taylor_spaces import Map, OverBoxes, TaylorSpace
from setregions.enclosures.taylor import box_models, projection, statistics
from setregions.enclosures.taylor.ceilings import _vanishing, ceilings
from setregions.enclosures.taylor.cell_moments import Sums
from setregions.enclosures.taylor.expansion import Expansion
from setregions.enclosures.taylor.moments import Moments
from setregions.enclosures.taylor.polynomials import gather
from setregions.enclosures.taylor.projection import ABOVE, BELOW, LEAST, MOST
from setregions.enclosures.taylor.resimulation import Resimulation
from setregions.enclosures.taylor.statistics import Places, statistic
from tests.support.margins import (
    SIGNS,
    exact,
    inverse,
    is_semidefinite,
    is_within,
    on_one_lane,
    pick,
    polynomial_at,
    seeds,
    signed,
    sparse,
    taylor,
)

FIRST_BOX = np.zeros(1, np.int64)
SPACE, TERMS = TaylorSpace(1, 2, 1, FIRST_BOX), monomials(1, 6)
UNITS = [np.array(x, object) for x in ((1, 0), (0, 1), (-1, 0), (0, -1))]


def check_model(models, xi, truth):
    bounds = models.bounds[0]
    assert not (truth < bounds[LEAST] or truth > bounds[MOST])
    if math.isfinite(bounds[ABOVE]):
        assert bounds[BELOW] <= truth - polynomial_at(models.quadratics[0], xi) <= bounds[ABOVE]


def truths(projects, signals, z):
    """Z at one point, for remainders in several directions."""
    choices = (
        [polynomial_at(x.coefficients[0], z) + Fraction(x.error[0]) * u for u in UNITS]
        if x.error[0] > 1e-100
        else [polynomial_at(x.coefficients[0], z)]
        for x in signals
    )
    pairs = itertools.product(*choices)
    return [(a @ b) ** 2 / (a @ a or 1) if projects else a @ b for a, b in pairs]


def check_statistic(projects, signals, moments, enough=0.0, degree=None):
    """Return whether the remainder is finite."""
    models = statistic(projects, moments, TERMS, np.full(1, enough), degree=degree)
    for xi in -1, 0, 1:
        for truth in truths(projects, signals, xi):
            check_model(models, xi, truth)
    return math.isfinite(models.bounds[0, ABOVE])


def coarse(rng, moments, rounding):
    """The moments say how far they are rounded, so that can be made large, and attained."""
    sides = np.triu(rng.choice(SIGNS, moments.grams.shape[1:]))
    errors = 0.999 * rounding * (sides + np.triu(sides, 1).T) * np.outer(*[moments.lengths] * 2)
    return moments._replace(grams=moments.grams + errors, rounding=rounding)


def random_signals(rng, moving, inexact):
    """A column along the first sample, and a target."""
    signals = []
    for centre in [rng.uniform(0.5, 1.0), 0.0], signed(rng, 2, share=0.6, orders=1):
        changes = 0.5 * signed(rng, 2, 2, share=moving, orders=1)
        signals.append(
            taylor(SPACE, [centre, *changes], 0.4 * sparse(rng, share=inexact, orders=1))
        )
    return signals


def test_projections_of_polynomials():
    finite = 0
    for rng in seeds(150):
        signals = random_signals(rng, pick(rng, 0.0, 0.3, 0.3), 0.0)
        finite += check_statistic(True, signals, Moments.of(signals), pick(rng, 0.0, 0.0, math.inf))
    assert finite > 20


def test_projections_with_remainders():
    finite = 0
    for rng in seeds(150):
        signals = random_signals(rng, pick(rng, 0.0, 0.0, 0.2), 0.6)
        finite += check_statistic(True, signals, Moments.of(signals), pick(rng, 0.0, 0.0, math.inf))
    assert finite > 20


def test_statistics_of_coarse_moments():
    finite = 0
    for rng in seeds(300):
        signals = random_signals(rng, pick(rng, 0.0, 0.0, 0.2), pick(rng, 0.0, 0.5))
        moments = coarse(rng, Moments.of(signals), pick(rng, 1e-3, 0.03, 0.2))
        finite += check_statistic(
            rng.random() < 0.9, signals, moments, pick(rng, 0.0, 0.0, math.inf)
        )
    assert finite > 20


def test_correlations():
    finite = 0
    for rng in seeds(80):
        signals = random_signals(rng, pick(rng, 0.0, 0.5), pick(rng, 0.0, 0.7))
        finite += check_statistic(False, signals, Moments.of(signals))
    assert finite > 20


def test_moments():
    for rng in seeds(20):
        samples = rng.normal(size=(2, 9)) * pick(rng, 1.0, 1e-170)
        moments, truth = Moments.of([taylor(SPACE, samples)]), exact(samples) @ exact(samples).T
        lengths = exact(moments.lengths[0])
        assert (truth.diagonal() <= lengths**2).all()
        misses = abs(truth - exact(moments.grams[0]))
        assert (misses <= Fraction(moments.rounding) * np.outer(lengths, lengths)).all()


def test_moments_that_are_moved_to_a_box():
    """Here the remainders are errors of the slopes, so they grow with |z|."""
    for rng in seeds(60):
        signals = [taylor(SPACE, rng.random((2, 1)), sparse(rng, share=0.3)) for _ in range(2)]
        centre, reach = 9.0 * rng.normal(size=(1, 1)), sparse(rng, 1, 1, share=1, orders=9)
        places = Places(FIRST_BOX, FIRST_BOX, centre, reach)
        models = statistic(False, Moments.of(signals), TERMS, np.zeros(1), places)
        for xi in SIGNS:
            z = (exact(centre) + xi * exact(reach)).item()
            a, b = (polynomial_at(x.coefficients[0], z) + exact(x.error) * z for x in signals)
            check_model(models, xi, a @ b)


def test_centring_a_remainder():
    for rng in seeds(100):
        scale = pick(rng, 1.0, 1e-12)
        quadratic = signed(rng, 3, share=0.8) * [1.0, scale, scale]
        below, above = scale * np.sort(signed(rng, 2))
        found, bounds = quadratic.copy(), np.array([below, above, -math.inf, math.inf, 0.0])
        on_one_lane(statistics.even_out)(found, bounds)
        for xi, end in itertools.product(SIGNS, exact([below, above])):
            models = statistics.Models(found[None], bounds[None], None)
            check_model(models, xi, polynomial_at(quadratic, xi) + end)


def test_subtracting_the_reference():
    for rng in seeds(40):
        quadratics, radii = rng.normal(size=(2, 1, 3)) * [[[1.0]], [[0.01]]], sparse(rng, 2)
        own, reference = (np.array([[-x, x, -math.inf, math.inf, 0.0]]) for x in radii)
        out, ones = (np.empty((1, 3)), np.empty(1), np.empty((1, 1))), np.ones((1, 1))
        given = map(statistics.Models, quadratics, (own, reference), (ones, ones))
        box_models._subtract(*given, FIRST_BOX, ones, 0.0, out)
        misses = exact(quadratics[0]) - exact(quadratics[1]) - exact(out[0])
        assert is_within(abs(misses).sum() + exact(radii).sum(), out[1][0] * (1.0 + 1e-12))


def by_cases(cases, switch):
    """`_by_cases` for one open switch, given the quadratic and the remainder of each case."""

    def signals(space, _):
        space.last_run = SimpleNamespace(open_switches=np.ones(1, int), first_switch=switch[None])

    models = SimpleNamespace(_maps={}, _degree=2, _terms=monomials(2, 6), _signs=np.ones((1, 1)))
    models._formula = SimpleNamespace(signals=signals)
    models._differences = lambda *x: (cases[[x[-1].case], :6], cases[[x[-1].case], 6], None)
    places = np.zeros((1, 2)), np.ones((1, 2)), FIRST_BOX, FIRST_BOX + 1
    return box_models.BoxModels._by_cases(models, *places)[:2]


def test_cases_of_a_switch():
    switch, lost = np.zeros(FIRST + 6), [0.9 * 2.0**-53] * 5
    switch[REMAINDER], switch[FIRST + 1] = 0.25, 0.5
    for open_case in [1, 0, 0, 0, 0, 0, 2], [1, 2, 0, 0, 0, 0, 0], [1 + 2.0**-52, 1, *lost]:
        difference, remainders = by_cases(np.array([open_case] * 2, float), switch)
        assert abs(difference[0, 0]) < remainders[0]
    difference, remainders = by_cases(np.outer(SIGNS, np.eye(1, 7)), switch)
    assert remainders[0] >= 0.5 * difference[0, 1] > 0.0


def test_exact_moments_whose_sums_round():
    small = [2.0**-40] * 2
    signals = [taylor(SPACE, x) for x in ([[1, 0], small, [0, 1]], [[0, 1], small, [-1, 0]])]
    check_statistic(False, signals, Moments.of(signals)._replace(rounding=0.0))


def test_exact_moments_of_nearly_dependent_columns():
    for rng in seeds(20):
        a, step, target = rng.integers(-(2**20), 2**20, (3, 3)).astype(float)
        samples = np.array([a, a + step // 2**12, target])
        moments = Moments.of([taylor(SPACE, [x]) for x in samples])._replace(rounding=0.0)
        columns, sums = exact(samples[:2]), exact(samples[:2]) @ exact(target)
        truth = sums @ inverse(columns @ columns.T) @ sums
        check_model(statistic(True, moments, TERMS, np.zeros(1)), 0, truth)


def test_the_least_singular_value():
    for rng in seeds(40):
        side = rng.normal() * pick(rng, 1.0, 1e-100)
        gram = np.array([[1.0, side], [side, -1.0]]) * [[side, 1.0], [1.0, side]]
        given = gram[..., None], np.eye(2), TERMS.is_square, np.empty((5, 2, 2))
        least, largest = on_one_lane(projection._eigenvalues)(*given)
        assert is_semidefinite(exact(gram) - exact(least * np.eye(2)))
        assert is_semidefinite(exact(largest * np.eye(2)) - exact(gram))


def test_the_least_eigenvalue_over_a_box():
    for rng in seeds(60):
        matrices = signed(rng, 2, 2, 3, share=0.7, orders=1) * pick(rng, 1.0, 1e-170)
        given = matrices, np.eye(2), TERMS.is_square, np.empty((5, 2, 2))
        least, _ = on_one_lane(projection._eigenvalues)(*given)
        for xi in -1, 0, 1:
            value = polynomial_at(matrices.T, xi)
            assert is_semidefinite(value - exact((least - 1e-14 * abs(least)) * np.eye(2)))


def test_projections_whose_moments_are_cut_off():
    finite = 0
    for rng in seeds(200):
        signals = random_signals(rng, pick(rng, 0.3, 0.6), 0.0)
        enough = pick(rng, 0.0, 0.0, math.inf)
        finite += check_statistic(True, signals, Moments.of(signals), enough, degree=2)
    assert finite > 20


def test_boxes_in_a_cell():
    """Some of each inner product is left to `dropped`. The bounds are given for a growth of 4."""
    pairs, finite = [(0, 0), (0, 1), (1, 1)], 0
    terms = np.array([(*pair, power) for pair in pairs for power in range(5)])
    for rng in seeds(120):
        signals = random_signals(rng, pick(rng, 0.0, 0.3), pick(rng, 0.0, 0.5))
        samples, left = [x.coefficients[0].T for x in signals], 0.9 * signed(rng, 3, orders=1)
        products = np.array([sum(map(np.convolve, samples[j], samples[k])) for j, k in pairs])
        products[:, 0] *= 1.0 + left
        dropped = np.abs(products[:, 0] * left / (1.0 + left))[np.array([[0, 1], [1, 2]])] / 16.0
        sizes, errors = np.array([(x.size, x.error) for x in signals]).T[0, :, None] / 4.0
        sums = Sums(products.reshape(1, -1), dropped[None], sizes, errors)
        centre, enough = pick(rng, 0.0, 0.25), np.full(1, pick(rng, 0.0, math.inf))
        places = Places(FIRST_BOX, FIRST_BOX, np.full((1, 1), centre), np.full((1, 1), 1 - centre))
        found = Expansion(terms, 1e-14, TERMS, 2).models(sums, places, np.full(1, 4.0), enough)
        for xi in -1, 0, 1:
            for truth in truths(True, signals, centre + (1 - centre) * xi):
                check_model(statistics.Models(*found, None), xi, truth)
        finite += math.isfinite(found[1][0, ABOVE])
    assert finite > 20


def test_ceilings():
    finite = 0
    for rng in seeds(100):
        samples, errors = signed(rng, 2, 1, 2, share=0.8, orders=1), 0.1 * sparse(rng, 2)
        signals = list(map(taylor, [SPACE] * 2, samples, errors))
        (ceiling,) = ceilings(coarse(rng, Moments.of(signals), pick(rng, 1e-15, 0.01)))
        assert max(truths(True, signals, 0)) <= ceiling
        finite += math.isfinite(ceiling)
    assert finite > 20


def test_the_form_for_dependent_coefficients_is_zero_at_all_weights():
    for rng in seeds(5):
        samples, z, (a, b) = rng.normal(size=(5, 9)), Fraction(rng.normal()), exact(rng.random(2))
        samples[2] = samples[1]
        form = _vanishing(samples @ samples.T, np.ones((5, 5)), np.array([2, 2, 1]))
        weights = np.array([a, a * z, b, b * z, 1])
        assert form.any() and weights @ exact(form) @ weights == 0


def test_the_terms_that_find_no_room():
    for rng in seeds(10):
        gram, dropped = rng.normal(size=(3, 3)), np.empty((1, 1))
        on_one_lane(gather)(gram, np.array([0, 3]), TERMS.product, np.empty((1, 1, 1)), dropped)
        assert abs(exact(gram)).ravel()[1:].sum() <= dropped[0, 0]


def test_whitened_norms():
    for rng in seeds(10):
        whitener, bound = rng.random((2, 1, 1))
        norm = on_one_lane(projection._whitened_norm)(whitener, bound, np.empty((2, 1, 1)))
        assert (exact(whitener) ** 2 * exact(bound)).item() <= norm


def test_whitened_lengths():
    for rng in seeds(20):
        polynomial, one = rng.random((1, 20)) * pick(rng, 1.0, 1e-170), np.eye(1)
        bound = on_one_lane(projection._whitened_length)(one, polynomial, 20, np.empty((1, 20)))
        assert exact(polynomial).sum() <= bound
        assert polynomial[0, 0] <= on_one_lane(projection._spread)(one, polynomial[0])


def test_the_scale_of_a_growing_mode():
    """It is w⁴ for five samples, where the pole 1/w is at least 1.75."""
    formula = Resimulation(np.ones((5, 2)), 1, np.eye(1), 1.0)
    maps = {x: Map.of(accurate_product(x.matrix, np.eye(2))) for x in formula.sources}
    space = OverBoxes(maps, np.full((1, 1), 2.0), np.full((1, 1), 0.25), FIRST_BOX, 2)
    with mock.patch.object(Taylor, "at_most", autospec=True, side_effect=Taylor.at_most) as at_most:
        formula.variant.signals(space, -np.ones((1, 5), np.int8))
    assert Fraction(4, 7) ** 4 <= at_most.call_args.args[1][0] < 1.0
