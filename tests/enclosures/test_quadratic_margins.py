"""Quadrics, their signs, and the shapes that cover them."""

import math
from fractions import Fraction
from types import SimpleNamespace
from unittest import mock

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.functions import program as op
from setregions.arithmetic.products import Columns
from setregions.arithmetic.whitening import Basis
from setregions.enclosures.constraints import Limits
from setregions.enclosures.quadratic import (
    covers,
    fixed_span,
    multipliers,
    other_quadrics,
    projections,
)
from setregions.enclosures.quadratic.quadrics import Quadrics
from setregions.enclosures.quadratic.quotient_search import OUTER
from setregions.enclosures.quadratic.quotients import Quotients
from setregions.enclosures.quadratic.rays import Groups, find_escape
from setregions.enclosures.quadratic.subset_search import Question
from setregions.enclosures.quadratic.subsets import Subsets, bound_across
from tests.support.margins import (
    SIGNS,
    affine,
    corners,
    exact,
    is_semidefinite,
    is_within,
    pick,
    random_frame,
    row_range,
    seeds,
    signed,
    sparse,
    to_frame,
)

FIRST = np.zeros(1, np.int64)


def test_squared_projections():
    for rng in seeds(60):
        sums, errors = sparse(rng, 1, 1, 1, share=0.8), sparse(rng, 1, 1)
        inverse, allowance = rng.uniform(0.99, 1.01, (1, 1)), 0.01 * float(sparse(rng))
        square, noise = np.zeros((1, 1, 1)), np.empty(1)
        fixed_span._squares(sums, errors, inverse, allowance, square, noise)
        truth = (exact(sums) + exact(errors)) ** 2 * (exact(inverse) + exact(allowance))
        assert is_within(truth - exact(square), noise[0])


def test_differences_add_the_noise_of_both_sides():
    for rng in seeds(40):
        squares, noise = rng.integers(9, size=(2, 1, 1)) / 16, sparse(rng, 2, share=0.7, orders=1)
        given = SimpleNamespace(_squares=lambda _, found=(squares, noise): found)
        assert (
            exact(noise).sum() <= fixed_span.QuadricDifferences._differences(given, 0).roundoff[0]
        )
        signs = np.empty((1, 1), np.int8)
        fixed_span._compare(squares, noise, signs)
        assert signs[0, 0] == 0 or abs(squares[1] - squares[0]).item() > exact(noise).sum()


def test_permuted_sums():
    for rng in seeds(60):
        left, right = (Columns(sparse(rng, 1, 1, share=0.8), sparse(rng, 1)) for _ in range(2))
        if rng.random() < 0.2:
            left = Columns(1e-200 * left.value, np.zeros(1))
        sums, error = other_quadrics._permuted_sums(FIRST[None], left, right)
        a, b = (exact(x.value) + exact(x.error) for x in (left, right))
        assert is_within(a * b - exact(sums), error[0])


def test_the_parts_of_the_asymptotic_ellipsoid():
    basis = Basis(np.eye(1), Columns(np.eye(2, 1), np.zeros(1)), np.eye(1), 0.0, 0.0)
    for rng in seeds(40):
        quantile, residuals = (
            rng.uniform(1, 9),
            Columns(np.eye(2, 1) * rng.random(), sparse(rng, 1)),
        )
        parts = other_quadrics.ChiSquared(quantile, basis, np.empty((2, 2)), None)
        squares, noise = parts._squares(residuals)
        length = exact(residuals.value[0]) + exact(residuals.error)
        truth = length**2 * np.array([1 + Fraction(quantile), Fraction(quantile)])
        assert (abs(truth - exact(squares.ravel())) <= noise).all()


def test_signs_next_to_a_root():
    for rng in seeds(150):
        frame, form = random_frame(rng, 2), signed(rng, 3, 3, share=0.8)
        frame = frame._replace(origin=np.zeros(2))
        theta = frame.to_parameters(rng.normal(size=(1, 2)))
        x, noise = affine(to_frame(frame, theta[0])), sparse(rng, 1, share=0.3)
        form[0, 0] -= float(x @ exact(form) @ x) + noise[0] * rng.normal()
        sign = int(Quadrics(form[None], noise).signs_at(frame, theta)[0, 0])
        assert sign == 0 or sign * (x @ exact(form) @ x) > exact(noise[0]) * abs(x).sum() ** 2


def test_radii():
    """Along the diagonal, where Gershgorin's bound is attained."""
    for rng in seeds(100):
        a = rng.uniform(0.5, 1.0)
        b, slope = a * pick(rng, 0.0, 0.5, 1.0 - 1e-12), sparse(rng)
        form = np.array([[sparse(rng), slope, slope], [slope, -a, b], [slope, b, -a]])
        noise = 0.2 * (a - b) * sparse(rng, 1)
        radius = Quadrics(form[None], noise).radii()[0]
        step = Fraction(radius) * Fraction(math.isqrt(2**401) + 1, 2**201)  # just over radius/√2
        x = affine([step, step])
        assert x @ exact(form) @ x + exact(noise[0]) * x.sum() ** 2 <= 0


def test_domination_next_to_equality():
    proven = 0
    for rng in seeds(200):
        form, weight = rng.uniform(1.0, 1.4, (1, 1, 1)), rng.uniform(1.0, 1.4, 1)
        gap = 2.0**-52 * pick(rng, 1, 1, 100)
        larger, noise = weight * form + gap, gap * rng.uniform(0.5, 1.5, 1) / weight
        if covers.dominate(larger, form, noise, weight)[0]:
            proven += 1
            assert is_semidefinite(
                exact(larger[0]) - exact(weight) * (exact(form[0]) + exact(noise))
            )
    assert proven


def test_the_ellipsoid_of_a_weighted_sum():
    """In one dimension, where its ends are rational."""
    bounded = 0
    for rng in seeds(300):
        scale, middle = pick(rng, 1e-20, 1.0, 1e9), signed(rng) * pick(rng, 1.0, 1e3)
        level = sparse(rng, share=1, orders=4) * pick(rng, 1.0, 1e9)
        form = scale * rng.uniform(0.5, 1) * np.array([[level - middle**2, middle], [middle, -1.0]])
        noise, lower, centre = 0.1 * sparse(rng, 1, share=0.3), np.empty((1, 1)), np.empty(1)
        radius, far = multipliers.enclose(form[None], noise, FIRST, np.ones(1), lower, centre)
        bounded += radius < math.inf
        for side in SIGNS if radius < math.inf else ():
            end = (exact(centre[0]) + side * Fraction(radius)) / exact(lower[0, 0])
            for x in affine([end]), affine([side * Fraction(far)]):
                assert x @ exact(form) @ x + exact(noise[0]) * (x @ x) <= 0
    assert bounded > 100


def test_the_support_of_an_ellipsoid():
    for rng in seeds(200):
        lower = np.array([[rng.random(), 0.0], [rng.normal() * pick(rng, 0.0, 1e6), rng.random()]])
        centre, radius, error = (
            rng.normal(size=2),
            float(sparse(rng)),
            float(sparse(rng, share=0.3)),
        )
        c = lower[:, 0] * rng.random()  # so that the first axis is nearly the farthest
        z = to_frame(Frame(np.zeros(2), lower.T.copy()), exact(centre) + exact([radius, 0.0]))
        far = math.hypot(*map(float, z)) * (1.0 + 1e-15)
        bound = multipliers.support(lower, centre, (radius, far), c, error, np.empty(2))
        assert exact(c) @ z + Fraction(error) * abs(z).max() <= bound


def test_the_noise_of_subsets():
    for rng in seeds(30):
        forms, noise = rng.normal(size=(1, 2, 2)), sparse(rng, 1)
        subsets = Subsets(forms, noise, 1)
        for x in corners(2):
            miss = abs(x @ (exact(subsets.forms[0]) - exact(forms[0])) @ x)
            assert miss + 4 * exact(noise[0]) <= 2 * exact(subsets.roundoff[0])


def test_limits_leave_their_boundary_open():
    operands = np.array([[0, 0], [0, 0], [0, 1]])
    cube = np.array([op.INPUT, op.SQUARE, op.MULTIPLY], np.int8), operands, np.zeros(3)
    for rng in seeds(60):
        output, root = pick(rng, 0, 2), rng.integers(1, 999) / 8
        width = pick(rng, 1e-9, 1e-2, 0.5) * root
        frame = Frame(np.array([root + width * rng.normal()]), np.array([[width]]))
        z = to_frame(frame, [root])
        limit = np.array([root ** (output + 1)])
        limits = Limits(op.Program(*cube, np.array([output])), limit, limit, frame, False)
        centre = z.astype(float)[None] + rng.uniform(-0.2, 0.2)
        low, high = row_range(limits.fit(centre, np.full((1, 1), 0.25), FIRST, FIRST)[0], z)
        assert low <= 0 <= high


def test_the_form_of_a_cross_section():
    problem, flat = Question(np.zeros((1, 2, 2)), np.zeros(1), np.ones(1), 0.0), np.array([[0.1]])
    null_directions = SimpleNamespace(basis=lambda *_: flat)
    with mock.patch("setregions.enclosures.quadratic.subset_search.bound_by") as bound_by:
        bound_across(null_directions, 0, problem, FIRST, np.ones(1), mock.MagicMock())
    (forms, noise, _, _), *_ = bound_by.call_args.args
    assert is_within(exact(forms[-1, 1, 1]) + exact(flat) ** 2, noise[-1])


def test_the_image_of_an_ellipsoid():
    """In one dimension, so that it is an interval whose ends are attained."""
    for rng in seeds(100):
        lower, radius = rng.uniform(0.5, 2.0, (1, 1)), pick(rng, 0.0, rng.random())
        centre, rows = signed(rng, 1), np.array([[1.0, 0.0], signed(rng, 2, share=0.8)])
        errors, image = sparse(rng, 2, share=0.3), np.zeros((3, 2))
        longest = float((abs(centre[0]) + radius) / lower[0, 0]) * 1.001
        given = lower, centre, radius, longest, rows, errors
        assert projections.project(*given, np.empty((1, 1)), image)
        for side in SIGNS:
            z = (exact(centre[0]) + side * Fraction(radius)) / exact(lower[0, 0])
            miss = abs(exact(rows[1]) @ [1, z] - exact(image[1, 0])) + exact(errors[1])
            assert miss <= abs(exact(image[1, 1])) + exact(image[2, 1])


def test_a_quadratic_on_an_image():
    """y² − level, for y = middle ± (half + error), at levels about its largest square."""
    proven = 0
    for rng in seeds(60):
        middle, half, error = pick(rng, 1.0, 1e3) * rng.random(), rng.random(), float(sparse(rng))
        image = np.array([[1.0, 0.0], [middle, half], [0.0, error]])
        largest = exact([middle, half, error]).sum() ** 2
        for share in 0.99, 1.0 - 2.0**-53, 1.1:
            form = np.diag([-float(largest) * share, 1.0])
            is_proven = projections.is_negative(image, form, np.abs(form), np.zeros((5, 2, 2)))
            assert largest < -form[0, 0] or not is_proven
            proven += is_proven
    assert proven > 40


def test_a_curvature_within_its_error_proves_no_escape():
    forms, groups = np.array([np.diag([0.0, 1.0])]), Groups(np.arange(2), np.ones(1, int))
    assert find_escape(forms, np.array([0.5]), groups) is not None
    assert find_escape(forms, np.array([1.5]), groups) is None


def test_the_ellipsoid_about_a_set_of_quotients():
    for rng in seeds(20):
        centre, axes, errors = rng.random(1), rng.random(1), rng.random(2)
        groups = Groups(np.arange(2), np.ones(1, int))
        search = Quotients(np.array([np.diag([1.0, -1.0])]), np.zeros(1), groups, centre, axes)
        end = affine(exact(centre) + exact(axes))
        forms, roundoff = (exact(x[OUTER]) for x in search._given)
        assert end[1] <= search.longest and exact(errors) @ end <= search.total(errors)
        assert end @ forms @ end + roundoff * end.sum() ** 2 >= 0
