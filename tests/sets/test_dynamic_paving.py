"""Pavings of the regions of dynamic systems."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import shapely

import setregions as sr
from tests.support import checks, systems
from tests.support.systems import PLANAR, SOLID, case, pairs, paved, system


def check_converged(paving, is_member, gap, pairs):
    """Sound and tight, for a region that need not be star-shaped."""
    assert paving.status == "converged" and paving.gap <= gap and paving.volume[0] > 0
    checks.check_sound(paving, is_member, pairs)
    points = np.random.default_rng(0).uniform(*paving.bounds.T, (1000, len(paving.names)))
    verdicts, members = paving.classify(points), paving.region.contains(points)
    assert not (verdicts == np.where(members, -1, 1)).any()
    if len(paving.names) <= 2:
        checks.check_areas(paving)


@pytest.mark.parametrize("name", PLANAR | SOLID)
def test_sound_and_tight(name):
    check_converged(paved(name), case(name).is_member, 0.02 if name in PLANAR else 0.6, pairs(name))


@pytest.mark.parametrize("name", ["sps", "spcr", "lscr"])
def test_a_fine_gap(name):
    paving = paved(name).refine(1e-4)
    check_converged(paving, case(name).is_member, 1e-4, pairs(name))
    checks.check_consistent(paving, paved(name))


@pytest.mark.parametrize("frame", [None, "axes"])
def test_a_box_that_reaches_past_the_unit_pole(frame):
    name = "sps, pole 0.98"
    paving = case(name).region.pave(0.02, box=[[0.3, 1.6], [-2, 4]], frame=frame)
    check_converged(paving, case(name).is_member, 0.02, pairs(name))
    assert paving.outline().inner.bounds[2] > 1 and not paving.complete


def test_a_second_order_window_that_reaches_unstable_models():
    """The window's unstable part lies far outside the region, so it should come cheaply."""
    name = "sps, AR(2) from rest"
    paving = case(name).region.pave(0.02, memory_limit=1e7)
    check_converged(paving, case(name).is_member, 0.02, pairs(name))


def test_a_time_series_has_a_mirror_part():
    series = systems.spcr(system((0.5, 1.0), inputs=0, n=80, offset=True))
    paving = series.region.pave(0.05, box=[[-1, 5], [-10, 5]])
    check_converged(paving, series.is_member, 0.05, systems.boundary_pairs(series))
    for shape in paving.outline():
        near, mirror = sorted(shapely.get_parts(shape), key=lambda part: -part.area)[:2][::-1]
        assert near.contains(shapely.Point(series.region.estimate)) and near.bounds[2] < 0.8
        assert 0.9 < mirror.bounds[0] < 1 and mirror.bounds[2] > 2


@pytest.mark.parametrize("name", ["spcr", "ivsps", "ivsps & spcr", "fir, input", "fir, block"])
def test_proven_bounded(name):
    paving, (region, exact) = paved(name), case(name)
    assert (paving.extent, paving.complete) == ("bounded", True)
    far = np.vstack([systems.scattered(region, 10, spread) for spread in (1e2, 1e4, 1e9)])
    checks.check_points(paving, exact.contains, far)


@pytest.mark.parametrize(
    "make",
    [
        lambda: systems.spcr(system(), 0, [[1]]),
        lambda: systems.lscr(system(), [], [[1]]),
        lambda: systems.ivsps(system(), np.random.default_rng(5).normal(size=(24, 2))),
    ],
    ids=["spcr", "lscr", "ivsps"],
)
def test_too_little_information_is_proven_unbounded(make):
    region, exact = make()
    paving, far = region.pave(0.1), systems.scattered(region, 200, 1e9)
    assert (paving.extent, paving.complete) == ("unbounded", False)
    assert "is unbounded" in str(paving)
    members = far[region.contains(far)]
    assert exact.contains(members[0]) and not paving.classify(members).any()


@pytest.mark.parametrize("method", [sr.SPCR, sr.LSCR])
def test_an_empty_region_says_that_the_data_reject_the_model(method):
    rng = np.random.default_rng(0)
    u = rng.normal(size=150)
    model = sr.FIR(u, np.roll(u, 1) + np.sin(np.arange(150) / 9), 1)
    region = method(model, 0.8, m=20, rng=1, **{"k" if method is sr.SPCR else "lags": [1]})
    paving = region.pave()
    assert (paving.extent, paving.complete, paving.volume) == ("empty", True, (0, 0))
    assert "the data reject the model" in str(paving)
    assert not region.contains(systems.scattered(region, 100, 5)).any()


PULSE, BINARY = np.eye(24)[5], np.random.default_rng(1).choice([-1.0, 1.0], 24)


@pytest.mark.parametrize(
    ("method", "u", "offset", "choice"),
    [
        (systems.spcr, PULSE, False, (0, [[1]])),
        (systems.spcr, PULSE, False, (1, [[1, 2]])),
        (systems.lscr, PULSE, False, ([1], [[1]])),
        (systems.spcr, BINARY, True, (0, [[1]], ["u[t]*u[t]"])),
        (systems.lscr, BINARY, True, ([], [[1]], ["u[t]*u[t]"])),
    ],
    ids=["spcr, all tied", "spcr, pulse", "lscr, pulse", "spcr, square", "lscr, square"],
)
def test_inputs_that_cause_ties_or_repeat_a_correlation(method, u, offset, choice):
    noise = np.random.default_rng(0).laplace(scale=0.3, size=24)
    plant = systems.driven(u, noise, (0.6, 1.0), int(not offset), offset=offset)
    region, exact = method(plant, *choice)
    points = np.vstack([region.estimate, systems.scattered(region, 20)])
    assert region.rank(points).tolist() == [exact.rank(theta) for theta in points]
    paving = region.pave(0.1, box=[[-1, 2], [-1, 3]], memory_limit=1e7)
    assert paving.status == "converged"
    checks.check_points(paving, exact.contains, points)


def test_resimulation_states_the_domain_that_it_searched():
    paving = paved("sps")
    assert (paving.extent, paving.complete) == ("unknown", False)
    assert "could not be proven bounded" in str(paving) and "window" in str(paving)
    assert paving.classify([paving.domain[:, 1] + 1.0]).tolist() == [0]


def test_the_window_widens_while_members_reach_its_edge():
    region, exact = systems.sps(system(n=8), 0.9)
    paving = region.pave(0.5)
    widened, first = (
        np.abs(p.region.frame.to_frame(p.frame.to_parameters(checks.root(p)))).max()
        for p in (paving, paved("sps"))
    )
    assert widened > 1.5 * first
    assert (paving.extent, paving.complete) == ("unknown", False)
    checks.check_boxes(paving, exact.contains)


@pytest.mark.parametrize("name", PLANAR)
def test_a_loaded_paving_is_the_same_and_can_be_refined(tmp_path, name):
    paving = paved(name)
    paving.save(tmp_path / "paving.npz")
    loaded, points = sr.load(tmp_path / "paving.npz"), np.vstack(pairs(name))
    checks.check_same(loaded, paving)
    assert str(loaded) == str(paving)
    assert np.array_equal(loaded.region.rank(points), paving.region.rank(points))
    refined = loaded.refine(0.5 * paving.gap)
    assert refined.gap <= 0.5 * paving.gap
    checks.check_consistent(refined, paving)
    checks.check_points(refined, case(name).is_member, points)


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.mark.parametrize("name", ["sps", "lscr", "ivsps & spcr", "fir, input"])
def test_workers_never_change_the_result(processes, name):
    for options in {"workers": 1}, {"workers": 3}, {"executor": processes}:
        checks.check_same(case(name).region.pave(0.02, **options), paved(name))
