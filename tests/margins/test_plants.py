"""Spectra, ratios and stability, against Arb's balls."""

import itertools
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
from flint import acb, arb, ctx, fmpq, fmpq_poly

from margins.tools import SIGNS, corners, exact, pick, seeds, signed, sparse
from setregions.arithmetic.frame import Frame
from setregions.engine.tree import Pieces
from setregions.plants import ratios, slices, stability
from setregions.plants.polynomials import Family
from setregions.plants.spectra import Arcs, Spectrum, float_up, modulus_up

precise = ctx.workprec(200)
LINE = Frame(np.zeros(1), np.eye(1))


@precise
def test_points_of_the_circle():
    for rng in seeds(30):
        angle, width, blur = rng.uniform(0, 3), *sparse(rng, 2, share=0.3).tolist()
        assert float_up(arb(angle) / 3) >= arb(angle) / 3
        (point,), (reach,) = Arcs.at([arb(angle, blur)], width)
        truth = acb(0, -(arb(angle) + width + blur)).exp()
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


@precise
def test_ratios():
    pieces = Pieces.whole(np.zeros((1, 1)), np.ones((1, 1)))
    for rng in seeds(500):
        size = pick(rng, 0.0, 0.05, 0.5, 0.9)
        values = size * (signed(rng, 2, 2, orders=0.5) + 1j * signed(rng, 2, 2, orders=0.5))
        values[:, 0] = np.exp(1j * rng.uniform(-3, 3, 2) * pick(rng, 0, 1))
        values[0, 0] *= pick(rng, 1.0, 1.0, 0.01)
        errors = 0.4 * sparse(rng, 2, share=0.3, orders=1)
        nominal = complex(np.exp(1j * rng.uniform(-3, 3) * pick(rng, 0, 1)))
        spectra = (
            Spectrum(x[None], np.array([[e, 0.0]])) for x, e in zip(values, errors, strict=True)
        )
        ratio = ratios.Ratio(LINE, *spectra, range(7), None, np.array([nominal]))
        bounds = ratio.bounds(LINE, pieces, np.zeros(7))[0].tolist()
        for z in SIGNS:
            tops, bottoms = (
                [acb(a) + z * acb(b) + e * acb(u) for u in ((1, -1, 1j, -1j) if e else (0,))]
                for (a, b), e in zip(values.tolist(), errors.tolist(), strict=True)
            )
            for top, bottom in itertools.product(tops, bottoms):
                truths = objectives(top / bottom, acb(nominal))
                assert not any(x > bound for x, bound in zip(truths, bounds, strict=True))


@precise
def test_flattened_spectra():
    for rng in seeds(60):
        values = rng.normal(size=(1, 4)) + 1j * rng.normal(size=(1, 4))
        top = Spectrum(values, sparse(rng, 1, 4, share=0.2))
        bottom = Spectrum(np.array([[1.0, 0, 0, pick(rng, 0.0, 0.5)]], complex), np.zeros((1, 4)))
        ratio = ratios.Ratio(None, top, bottom, [ratios.GAIN], None)
        axes, flat = slices.Slices._plane(SimpleNamespace(_radius=1.0, frame=None), ratio, 0)
        for j in range(3):
            plane = sum(
                acb(x) * y
                for x, y in zip(flat.top.values[0, 1:].tolist(), axes[:, j].tolist(), strict=True)
            )
            miss = abs(plane - complex(values[0, 1 + j])) + float(top.errors[0, 0])
            assert not miss + float(top.errors[0, 1 + j]) > float(flat.top.errors[0, 0])


def test_boxes_cover_a_polygon():
    sides = exact(slices._SIDES)
    for rng in seeds(3):
        limit = rng.uniform(0.5, 1.0)
        pieces = slices._cover(np.full(len(sides), limit), 4)
        centres, half = exact(pieces.centre), exact(pieces.half)
        points = [
            Fraction(limit) * np.array([b[1] - a[1], a[0] - b[0]]) / (a[0] * b[1] - a[1] * b[0])
            for a, b in zip(sides, np.roll(sides, -1, axis=0), strict=True)
        ]
        for point in points + [c + x * half[0] / 2 for c in centres[5:7] for x in corners(2)]:
            if (sides @ point <= limit).all():
                steps = point - centres
                below = (exact(pieces.normal) * steps).sum(axis=1) <= pieces.cut
                assert (below & (abs(steps) <= half).all(axis=1)).any()


def test_a_pole_that_rounding_hides():
    """Its tap is a difference of two large numbers, of which one is rounded."""
    pieces = Pieces.whole(np.zeros((1, 1)), np.full((1, 1), 2.0**-60))
    family = Family([fmpq_poly([1, fmpq(2**60 + 2)]), fmpq_poly([0, -1])])
    frame = Frame(np.array([2.0**60]), np.eye(1))
    assert not stability.verdicts(family, frame, pieces)[0][0]
