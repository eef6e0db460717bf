"""The rounding margins and remainders of the proofs on PI gains, against exact arithmetic."""

import functools
from fractions import Fraction

import numpy as np
from flint import acb, arb

import setregions as sr
from setregions.engine.budget import Budget
from setregions.plants.bad_gains import Ellipses, first_window
from setregions.plants.good_gains import Loops, _polygon_around_circle
from setregions.plants.hull import Hull
from setregions.plants.polynomials import Family, rational
from setregions.runtime.precision import working_precision
from tests.support.margins import exact, seeds
from tests.support.plants import region_of


def fixed(b, a):
    return tuple(Family.constant(rational(x), 1) for x in (b, a))


def test_the_ends_of_an_ellipse_are_ruled_out_and_nearly_its_edge():
    check_ends([0.5])
    check_ends([0.999, 0.998, 0.997])


def check_ends(poles):
    a = np.poly(poles)
    b, checked = np.array([0.0, 0.0, a.sum()]), 0
    for q in (1.0 - 1e-12) * np.exp(-1j * np.geomspace(1e-4, 3.0, 40)):
        ellipse = Ellipses.of(fixed(b, a), np.zeros((1, 1)), np.array([q]), 0.1)
        levels = np.abs(ellipse.inverse.imag / ellipse.slope.imag) * np.linspace(0.0, 2.0, 9)
        with np.errstate(invalid="ignore"):
            ends = np.hstack(ellipse._on_lines(levels, 2.0))
        with working_precision(300):
            z = acb(q.real, q.imag)
            top, bottom = (sum(x * z**k for k, x in enumerate(taps.tolist())) for taps in (b, a))
            for row, side in np.argwhere(np.isfinite(ends)):
                controller = float(ends[row, side]) + arb(float(levels[row])) * 0.1 / (1 - z)
                assert 2 < abs(1 / (1 + top / bottom * controller)) < 2.01
                checked += 1
    assert checked > 50


def test_the_first_window_holds_a_dead_beat_controller():
    """For G = q/(1 − q/2), kp = ki = 1/2 gives the sensitivity 1 − q, whose peak is 2."""
    left, right, top = first_window(fixed([0.0, 1.0], [1.0, -0.5]), np.zeros(1), 2.0, 1.0)
    assert left < 0.5 < right < 20.0 and 0.5 < top < 20.0


def test_the_polygon_holds_the_circle():
    for ms in 1.01, 2.0, 30.0:
        corners = _polygon_around_circle(ms)
        for middle in 0.5 * (corners + np.roll(corners, 1)):
            assert 1 < (Fraction(middle.real) ** 2 + Fraction(middle.imag) ** 2) * ms**2 < 1.001


@functools.cache
def fir():
    return sr.PlantSet(region_of([], [0.7, 0.3, 0.2, 0.1], nk=9)).candidates[0]


def test_the_hull_proves_what_is_true_and_refutes_the_rest():
    candidate = fir()
    hull, region = Hull(candidate.members, 4, Budget()), candidate.region
    directions = np.random.default_rng(0).normal(size=(60, 4))
    rows = directions @ np.linalg.inv(hull.frame.matrix)
    reached = region.bounds(rows).inner[:, 1] - rows @ hull.frame.origin
    assert hull.proves(directions, 1.01 * reached)
    for direction, limit in zip(directions, reached, strict=True):
        assert not hull.proves(direction[None], np.array([0.9999 * limit]))
    assert len(hull.found) > 9 and region.contains(hull.found).all()


def test_each_family_stays_near_its_chord():
    candidate = fir()
    hull = Hull(candidate.members, 4, Budget())
    loops = Loops(hull, candidate.plant, 0.05, Budget())
    middles = np.exp(-1j * np.pi * loops._ends.mean(axis=1))
    for theta, z in zip(hull.found, hull.points, strict=True):
        truth = np.stack([np.polyval(x.taps(theta)[::-1], middles) for x in loops._families], 1)
        shares = np.abs(loops._values.mean(axis=1) @ np.append(1.0, z) - truth) / loops._errors
        assert 0.3 < shares.max() <= 1.0


def test_sums_of_the_hulls_sides():
    """Each limit is the last double that z ≤ end still reaches, so none may be proven."""
    hull = Hull.__new__(Hull)
    hull.half, hull._radius = np.ones(1), np.inf
    for rng in seeds(40):
        side, direction = rng.uniform(0.5, 1.0, (2, 1, 1))
        hull._sides, hull._limits = side, 0.5 * rng.random(1)
        reached = (exact(direction) * exact(hull._limits) / exact(side)).item()
        limit = float(reached) if float(reached) <= reached else np.nextafter(float(reached), 0.0)
        assert not hull._settled([0], direction, limit) and hull._settled(
            [0], direction, 1.01 * limit
        )


def test_rough_bounds_and_margins_round_upward():
    hull = Hull.__new__(Hull)
    for rng in seeds(10):
        (hull.half, row), hull._radius, errors = rng.random((2, 2)), np.inf, rng.random((1, 3))
        assert exact(row) @ exact(hull.half) <= hull.rough_bounds(row)
        assert (exact(errors) @ exact([2.0, *row]) <= Loops._margins(None, errors, row[None])).all()
