"""Spectra, ratios and stability, against Arb's balls."""

import itertools
import math
from fractions import Fraction

import numpy as np
from flint import acb, arb, ctx, fmpq, fmpq_poly

from setregions.arithmetic.frame import Frame
from setregions.engine.tree import Pieces
from setregions.plants import ratios, stability, weights
from setregions.plants.polynomials import Family
from setregions.plants.spectra import Arcs, Spectrum, float_up, modulus_up
from tests.support.margins import exact, pick, seeds, signed, sparse

precise = ctx.workprec(200)
LINE = Frame(np.zeros(1), np.eye(1))


@precise
def test_points_of_the_circle():
    for rng in seeds(30):
        angle, width, perturbation = rng.uniform(0, 3), *sparse(rng, 2, share=0.3).tolist()
        assert float_up(arb(angle) / 3) >= arb(angle) / 3
        (point,), (reach,) = Arcs.at([arb(angle, perturbation)], width)
        truth = acb(0, -(arb(angle) + width + perturbation)).exp()
        assert abs(truth - complex(point)) <= float(reach)
        assert abs(acb(complex(point))) <= float(modulus_up(point))


@precise
def test_spectra():
    for rng in seeds(60):
        taps = [fmpq(int(x), 3) for x in rng.integers(-9, 9, pick(rng, 1, 4))]
        origin = pick(rng, 0.0, 1.0)  # at 1, the two parts cancel
        parts = [fmpq_poly(taps), fmpq_poly([fmpq(*(-float(x)).as_integer_ratio()) for x in taps])]
        point, reach = complex(np.exp(1j * rng.uniform(0, 3))), float(sparse(rng))
        arcs = Arcs(np.array([point]), np.array([reach]))
        values, errors = Spectrum.of(Family(parts), Frame(np.array([origin]), np.eye(1)), arcs)
        delay = acb(point) + reach
        truth = sum((parts[0][k] + parts[1][k] * int(origin)) * delay**k for k in range(len(taps)))
        assert not abs(truth - complex(values[0, 0])) > float(errors[0, 0])


def objectives(g, nominal):
    turned = g * nominal.conjugate()
    share = abs(turned.imag) / (abs(turned.real) + abs(turned.imag))
    turn = (share if turned.real >= 0 else 2 - share) * (1 if turned.imag >= 0 else -1)
    return abs(g), -abs(g), abs(g - nominal), turn, -turn, g.real, -g.real


def check_ratio(values, errors, nominal, centre=0.0, half=1.0, limit=math.inf):
    """N and D are the rows of `values` times (1, z), for z up to centre + limit."""
    spectra = map(Spectrum, values[:, None], errors[:, None, None] * np.eye(1, 2))
    ratio = ratios.Ratio(LINE, *spectra, range(7), None, np.array([nominal]))
    pieces = Pieces(*np.array([[[centre]], [[half]], [[1.0]]]), *np.array([[limit], [-math.inf]]))
    bounds = ratio.bounds(LINE, pieces, np.full(7, -math.inf))[0].tolist()
    for z in arb(centre) - half, arb(centre) + min(half, limit):
        tops, bottoms = (
            [acb(a) + z * acb(b) + e * acb(u) for u in ((1, -1, 1j, -1j) if e else (0,))]
            for (a, b), e in zip(values.tolist(), errors.tolist(), strict=True)
        )
        for top, bottom in itertools.product(tops, bottoms):
            truths = objectives(top / bottom, acb(nominal))
            assert not any(x > b or b != b for x, b in zip(truths, bounds, strict=True))


@precise
def test_ratios():
    for rng in seeds(600):
        size = pick(rng, 0.0, 0.05, 0.5, 0.9)
        values = size * (signed(rng, 2, 2, orders=0.5) + 1j * signed(rng, 2, 2, orders=0.5))
        values[:, 0] = np.exp(1j * rng.uniform(-3, 3, 2) * pick(rng, 0, 1))
        values[0, 0] *= pick(rng, 1.0, 1.0, 0.01)
        errors = 0.4 * sparse(rng, 2, share=0.3, orders=1)
        nominal = complex(np.exp(1j * rng.uniform(-3, 3) * pick(rng, 0, 1)))
        check_ratio(values, errors, nominal, limit=pick(rng, math.inf, -0.5, -0.95))


@precise
def test_ratios_that_cancel_or_underflow():
    for rng in seeds(10):
        slope, centre = rng.random(2).tolist()
        values = np.array([[1e-9 - slope * centre, slope], [1.0, 0.0]], complex)
        check_ratio(values, np.zeros(2), 1e-9 + 0j, centre, 2.0**-80)
    check_ratio(np.array([[1e-200, 0.0], [1.0, 0.0]], complex), np.zeros(2), 1e-200 + 0j)


def test_a_pole_that_rounding_hides():
    """Its tap is a difference of two large numbers, of which one is rounded."""
    pieces = Pieces.whole(np.zeros((1, 1)), np.full((1, 1), 2.0**-60))
    family = Family([fmpq_poly([1, fmpq(2**60 + 2)]), fmpq_poly([0, -1])])
    frame = Frame(np.array([2.0**60]), np.eye(1))
    assert not stability.verdicts(family, frame, pieces)[0][0]


@precise
def test_the_spectrum_of_a_long_filter():
    points, family = np.exp(1j * np.arange(1, 60)), Family.constant(fmpq_poly([0] * 200 + [1]), 1)
    values, errors = Spectrum.of(family, LINE, Arcs(points, np.zeros(len(points))))
    for point, value, error in zip(points, values[:, 0], errors[:, 0], strict=True):
        assert abs(acb(complex(point)) ** 200 - complex(value)) <= float(error)


@precise
def test_the_spectrum_of_a_filter_without_gaps():
    points, family = np.exp(1j * np.arange(1, 9)), Family.constant(fmpq_poly([1] * 30), 1)
    values, errors = Spectrum.of(family, LINE, Arcs(points, np.zeros(len(points))))
    for q, value, error in zip(map(acb, points.tolist()), values[:, 0], errors[:, 0], strict=True):
        assert abs((q**30 - 1) / (q - 1) - complex(value)) <= float(error)


@precise
def test_the_tail_of_a_long_filter_on_a_wide_arc():
    family = Family.constant(fmpq_poly([1] * 201), 1)
    values, errors = Spectrum.of(family, LINE, Arcs(np.ones(1, complex), np.array([0.125])))
    assert abs(8 * (acb(1.125) ** 201 - 1) - complex(values[0, 0])) <= float(errors[0, 0])


@precise
def test_a_long_delay_between_taps():
    family = Family.constant(fmpq_poly([1, -2] + [0] * 198 + [3, 1]), 1)
    for width in 1e-9, 1e-3, 0.02, 0.3:
        values, errors = Spectrum.of(family, LINE, Arcs.at([arb(1)], width))
        for share in np.linspace(-1.0, 1.0, 41):
            q = acb(0, -1 - arb(share * width)).exp()
            exact_value = 1 - 2 * q + q**200 * (3 + q)
            assert abs(exact_value - complex(values[0, 0])) <= float(errors[0, 0])
        assert errors[0, 0] < min(1100 * width, 12.0)


def test_a_weight_is_scaled_upward():
    for rng in seeds(20):
        taps, bound = np.array([1.0, 2.0**-40]), rng.random() * pick(rng, 1.0, 1e-320)
        assert (exact(taps) * Fraction(bound) <= weights._scaled(taps, bound)).all()


def test_a_ball_below_the_range_of_doubles():
    assert float_up(arb(2) ** -1100) > 0.0
