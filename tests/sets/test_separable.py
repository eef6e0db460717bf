"""Limits by the search that splits only the nonlinear parameters."""

from unittest import mock

import numpy as np
import pytest
from scipy.signal import lfilter

import setregions as sr
from setregions.arithmetic.frame import Frame
from setregions.enclosures.separable.cells import CellModels
from setregions.sets import bounding
from tests.support.cases import data_file
from tests.support.checks import within

X = np.linspace(0.1, 4.0, 120)
CURVES = {
    "decay": (lambda x, p: p[0] + p[1] * np.exp(-p[2] * x), [1.0, 2.0, 0.9], [0, 1]),
    "peak": (lambda x, p: p[0] / p[1] * np.exp(-(((x - p[2]) / p[1]) ** 2)), [2.0, 0.8, 2.0], [0]),
    "ratio": (
        lambda x, p: (p[0] + p[1] * x) / (1 + p[2] * x + p[3] * x**2),
        [1.0, 5.0, -0.5, 0.8],
        [0, 1],
    ),
    "no linear": (lambda x, p: np.exp(-p[0] * x) / (p[1] + p[2] * x), [0.3, 0.2, 0.5], []),
}
PLANTS = {
    "one pole": {"nb": 1, "nf": 1},
    "two poles": {"nb": 2, "nf": 2, "offset": True},
    "steady": {"nb": 2, "nf": 1, "initial": "steady"},
    "steady with offset": {"nb": 1, "nf": 2, "initial": "steady", "offset": True},
}


def build(name):
    rng = np.random.default_rng(3)
    noise = rng.laplace(size=len(X))
    if name in CURVES:
        f, truth, _ = CURVES[name]
        model = sr.NonlinearRegression(f, X, f(X, truth) + 0.01 * noise, truth)
    else:
        options, u = PLANTS[name], 0.5 + rng.normal(size=len(X))
        b, f = [0.0, 1.0, 0.5][: 1 + options["nb"]], [[1, -0.7], [1, -1.2, 0.5]][options["nf"] - 1]
        held = u[0] * ("initial" in options)
        y = lfilter(b, f, u - held) + held * sum(b) / sum(f)
        model = sr.OutputError(u, y + 0.2 * noise, **options)
    return sr.SPS(model, 0.9, m=30, rng=1)


def gradient_statistics(region, theta):
    """Each Z from its definition."""
    basis = np.linalg.qr(region.model.gradient_at(theta)).Q
    return np.linalg.norm(region.signs * region.model.residuals(theta) @ basis, axis=1) ** 2


@pytest.mark.parametrize("name", CURVES)
def test_linear_parameters_are_found(name):
    assert build(name).separable.form.linear == CURVES[name][2]


def test_models_whose_span_moves_are_left_to_the_general_search():
    def shared(x, p):
        return p[0] * np.exp(-p[2] * x) + p[1] * np.cos(p[2] * x) + p[3] * np.sqrt(x + p[2])

    truth, u = [1.0, 2.0, 1.5, 1.0], np.random.default_rng(1).normal(size=(len(X), 2))
    curve = sr.NonlinearRegression(shared, X, shared(X, truth) + 0.01 * u[:, 0], truth)
    for model in curve, sr.OutputError(u, X, 1, 1), sr.ARMAX(u[:, 0], X, 1, 1, 1):
        assert model.separable_form() is None


@pytest.mark.parametrize("name", CURVES | PLANTS)
@pytest.mark.parametrize("size", [1e-3, 1.0])
def test_cells_enclose_each_statistic(name, size):
    region, rng = build(name), np.random.default_rng(0)
    nonlinear, d = region.separable.form.nonlinear, len(region.names)
    k, rows = len(nonlinear), region.frame.matrix[nonlinear]
    frame = Frame(region.estimate[nonlinear], np.linalg.cholesky(rows @ rows.T))
    models = CellModels(region.separable, frame)
    cells = models.build(rng.normal(size=(1, k)), np.full((1, k), size))
    (ratio,), ((constant, slope),) = cells.ratio, cells.errors
    assert cells.slack[0] < (1e-4 if size < 1.0 else 4.0)
    for _ in range(12):
        w = 4.0 * rng.normal(size=d - k)
        terms = np.r_[rng.choice([-1.0, 1.0], k), w, 1.0][models.all_factors].prod(axis=1)
        lengths = np.linalg.norm((terms[: len(models.factors)] @ cells.sums[0])[:, :d], axis=1)
        error = constant + slope * np.linalg.norm(w) + 1e-9
        true = np.sqrt(gradient_statistics(region, terms @ cells.parameters[0]))
        # One σ, and one factor within the condition number, must serve all rows.
        least, most = true / (lengths + error), true / np.maximum(lengths - error, 1e-300)
        assert least.max() <= ratio * most.min()


def climbed(region, start, row, rng):
    """A member near `start` with a large row·θ, by a random search on the definition."""
    point = start
    for step in np.geomspace(0.3, 0.003, 60):
        tried = point + step * region.frame.matrix @ rng.normal(size=len(point))
        if row @ tried > row @ point:
            z = gradient_statistics(region, tried)
            point = tried if (z[1:] > z[0]).sum() >= region.q else point
    return point


@pytest.mark.parametrize("name", CURVES | PLANTS)
def test_limits_are_tight_and_hold_the_members_near_them(name):
    region, rng = build(name), np.random.default_rng(0)
    rows = np.vstack([np.eye(len(region.names)), rng.normal(size=len(region.names))])
    bounds = region.bounds(rows, tol=0.02)
    assert bounds.status == "converged" and not bounds.complete
    assert region.contains(np.concatenate(bounds.witnesses)).all()
    for row, limits, points in zip(rows, bounds.outer, bounds.witnesses, strict=True):
        for side, limit, point in zip((-1, 1), limits, points, strict=True):
            found = climbed(region, point, side * row, rng)
            is_stable = name in CURVES or abs(found[region.model.poles[-1]]) <= 1.0
            assert side * row @ found <= side * limit or not is_stable


def test_stable_plants_are_covered_with_members_of_lower_rank():
    """With b = 0 the gradient has one column, and the region has members that no other b gives."""
    region = build("one pole")
    bounds, poles = region.bounds(tol=0.05), np.linspace(-1.0, 1.0, 41)
    lower_rank = [(0.0, f) for f in poles if region.contains([0.0, f])]
    assert bounds.gap < 0.05 and lower_rank and bounds.survey.covers_stable and not bounds.windowed
    assert (bounds.outer[:, 0] <= lower_rank).all() and (lower_rank <= bounds.outer[:, 1]).all()
    text = " ".join(bounds.notes)
    assert "every member that is a stable plant" in text and "these limits include" in text
    assert (np.abs(bounds.survey.near - [[1.0], [0.7]]) < 0.2).all()


def test_a_far_part_beyond_the_window_is_reported():
    region = build("two poles")
    bounds = region.bounds(tol=0.1)
    far = bounds.survey.far_member
    assert bounds.windowed and region.contains(far) and "limits leave out" in " ".join(bounds.notes)
    assert ((far < bounds.outer[:, 0]) | (far > bounds.outer[:, 1])).any()


def test_workers_change_nothing_and_no_time_gives_no_limits():
    region = build("peak")
    alone, shared = (region.bounds(tol=1e-3, workers=k) for k in (1, 3))
    assert alone.gap <= 1e-3 and np.array_equal(alone.outer, shared.outer)
    early = region.bounds(time_limit=0)
    assert early.status == "time" and np.isinf(early.outer).all()


def test_a_huge_region_ends_the_search_with_a_direction():
    y, x = np.loadtxt(data_file("curves/MGH09.dat"), skiprows=60).T

    def curve(x, b):
        return b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3])

    region = sr.SPS(sr.NonlinearRegression(curve, x, y, [0.19, 0.19, 0.12, 0.14]), rng=1)
    bounds = region.bounds()
    far = bounds.survey.runaway
    assert region.contains(far) and np.abs(far - region.estimate).max() > 10.0
    assert bounds.status == "precision" and "huge or unbounded" in " ".join(bounds.notes)
    assert (bounds.outer[:, 0] <= far).all() and (far <= bounds.outer[:, 1]).all()


def step_response(t, gain, tau, delay):
    return gain * (1 - np.exp(-np.maximum(t - delay, 0) / tau))


KINKED = {
    "dead time": (step_response, [2.0, 1.5, 1.2], [0]),
    "saturation": (lambda t, a, top, c: np.minimum(a * t, top) + c, [0.6, 3.0, 0.5], [2]),
}


@pytest.mark.parametrize("name", KINKED)
def test_limits_close_across_kinks_and_hold_every_part_between_them(name):
    (f, truth, linear), t, rng = KINKED[name], np.linspace(0, 10, 60), np.random.default_rng(0)
    model = sr.NonlinearRegression(f, t, f(t, *truth) + 0.05 * rng.normal(size=60), truth)
    region = sr.SPS(model, rng=1)
    bounds = region.bounds(tol=0.1)
    assert region.separable.form.linear == linear and bounds.status == "converged"
    for j, side in np.ndindex(3, 2):
        row = (2 * side - 1) * np.eye(3)[j]
        found = climbed(region, bounds.witnesses[j, side], row, rng)
        assert region.contains(found) and bounds.outer[j, 0] <= found[j] <= bounds.outer[j, 1]
    # This part lies two kinks from the estimate, and is not joined to the part about it.
    assert name != "dead time" or bounds.inner[2, 0] < t[6] < t[7] < region.estimate[2]


def test_two_rates_that_may_meet_leave_their_amplitudes_without_limits():
    y, x = np.loadtxt(data_file("curves/MGH17.dat"), skiprows=60).T

    def curve(x, b):
        return b[0] + b[1] * np.exp(-x * b[3]) + b[2] * np.exp(-x * b[4])

    region = sr.SPS(sr.NonlinearRegression(curve, x, y, [0.38, 1.9, -1.5, 0.013, 0.022]), rng=1)
    bounds = region.bounds(tol=0.1)
    far = bounds.survey.runaway
    assert region.contains(far) and min(np.abs(far[1:3])) > 40.0 and bounds.status == "precision"


@pytest.mark.parametrize(
    ("name", "box"),
    [("peak", [[1, 3], [0.4, 1.5], [1.5, 2.5]]), ("one pole", [[0.2, 3], [0.69, 0.99]])],
)
def test_a_wide_box_is_covered_by_cells(name, box):
    """The second box cuts the region, and leaves out its members of lower rank at b = 0."""
    region, rng, box = build(name), np.random.default_rng(0), np.array(box, float)
    with mock.patch.object(bounding, "_by_paving", side_effect=AssertionError):
        bounds = region.bounds(tol=0.02, box=box)
    assert bounds.status == "converged" and not (bounds.windowed or bounds.complete)
    assert bounds.reaches_edge == (name == "one pole") == (bounds.outer == box).any()
    witnesses = np.concatenate(bounds.witnesses)
    assert region.contains(witnesses).all() and within(box, witnesses).all()
    for j, side in np.ndindex(len(box), 2):
        found = climbed(
            region, bounds.witnesses[j, side], (2 * side - 1) * np.eye(len(box))[j], rng
        )
        assert within(bounds.outer, found[None]) or not within(box, found[None])
