"""Answers without a paving: bounds, ellipsoids and projected outlines."""

import functools
import re

import matplotlib.pyplot as plt
import numpy as np
import pytest
import shapely

import setregions as sr
from tests.support import checks, reference, systems
from tests.support.bounds import check_bounds, check_ellipsoid, plain, witnesses
from tests.support.cases import AWKWARD, case, data_file, line, pairs, random_data, regression

INF = np.inf


@functools.cache
def limits(d):
    return plain(d).region.bounds()


@pytest.mark.parametrize("d", [1, 2, 3, 10])
def test_bounds_are_tight_and_nothing_lies_beyond(d):
    (region, exact), bounds = plain(d), limits(d)
    check_bounds(bounds, exact.contains)
    assert (bounds.complete, bounds.extent, region.direction) == (True, "bounded", None)
    beyond = region.estimate + (witnesses(bounds) - region.estimate) * (1 + 1e-5)
    assert not any(map(exact.contains, beyond))
    assert checks.within(bounds.outer, checks.boundary_pairs(region, exact.contains)[0]).all()


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data(name):
    bounds = case(name).region.bounds()
    check_bounds(bounds, case(name).is_member)
    assert checks.within(bounds.outer, pairs(name)[0]).all()


@pytest.mark.parametrize(("level", "ends"), [(0.75, [1.5, 5.5]), (0.5, [2.5, 4.5]), (0.25, [3, 4])])
def test_the_line_example(level, ends):
    (outer,) = line(level).region.bounds().outer
    assert outer[0] <= ends[0] and ends[1] <= outer[1] and outer == pytest.approx(ends, abs=4e-6)


@pytest.mark.parametrize("box", [None, [[0.9, 1.2], [-INF, 2.1]], [[1.15, INF], [-9, 9]]])
def test_bounds_agree_with_a_fine_paving(box):
    region, exact = plain(2)
    bounds, paving = region.bounds(box=box), region.pave(1e-5, box=box)
    check_bounds(bounds, exact.contains)
    assert checks.within(paving.bounds, witnesses(bounds)).all()
    assert checks.within(bounds.outer, shapely.get_coordinates(paving.outline().inner)).all()
    assert bounds.outer == pytest.approx(paving.bounds, abs=1e-3)
    assert bounds.complete == (box is None) != ("Incomplete" in str(bounds))


@pytest.mark.parametrize("d", [2, 10])
def test_linear_functions(d):
    c = np.random.default_rng(0).normal(size=(4, d)) * [[1], [1e-30], [1e30], [0]]
    bounds = plain(d).region.bounds(c)
    check_bounds(bounds, plain(d).is_member, c)
    assert bounds.outer[3].tolist() == [0, 0]
    assert checks.within(bounds.outer[:3], witnesses(limits(d)) @ c[:3].T).all()
    assert plain(d).region.bounds(c[0]).outer == pytest.approx(bounds.outer[:1], abs=1e-5)


def test_a_box_in_high_dimension():
    region, exact = plain(10)
    box = np.tile([-INF, INF], (10, 1))
    box[0] = region.estimate[0] + [-0.01, 0.02]
    bounds = region.bounds(box=box)
    check_bounds(bounds, exact.contains)
    assert checks.within(box, witnesses(bounds)).all() and not bounds.complete
    assert bounds.outer[0] == pytest.approx(box[0])
    assert region.bounds(np.ones(10), box=np.tile([-99, 99], (10, 1))).complete


@pytest.mark.parametrize(("name", "box"), [("all ties", None), ("d=2", [[8, 9], [8, 9]])])
def test_no_member_gives_no_limits(name, box):
    bounds = case(name).region.bounds(box=box)
    assert np.isnan([bounds.outer, bounds.inner]).all() and np.isnan(bounds.witnesses).all()
    assert (bounds.extent == "empty") == (box is None)


def lad():
    X, y = random_data(2)
    region = sr.LADSPS(sr.LinearRegression(X, y), 0.8, m=10, rng=1)
    return systems.one_sided(region, reference.asymmetric(X, y, region.signs, lad=True))


OTHERS = {
    "lad": lad,
    "arx": lambda: systems.sps(systems.system(n=40)),
    "ivsps": lambda: systems.ivsps(systems.system(n=40)),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_methods(name):
    (region, exact), c = OTHERS[name](), np.array([[1, 0], [0, 1], [1, -2.5]])
    bounds, points = region.bounds(c, tol=1e-3), systems.scattered(region, 300, 1.0)
    check_bounds(bounds, exact.contains, c, 1e-3)
    members = points[region.contains(points)]
    assert len(members) and checks.within(bounds.outer, members @ c.T).all()
    assert bounds.complete == (name != "arx")  # re-simulation searches only a window
    if bounds.complete:
        check_ellipsoid(region.ellipsoid(), witnesses(bounds))
    else:
        with pytest.raises(ValueError, match="no ellipsoid is proven"):
            region.ellipsoid()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *(({"c": c}, "c must") for c in ([1], [1, np.nan], [INF, 1], [[[1, 2]]], np.ones((0, 2)))),
        *(({"tol": tol}, "tol must") for tol in (0, 1, -1, np.nan, "0.1", None)),
        ({"box": [[0, 1]]}, "box"),
    ],
)
def test_bad_arguments_are_refused(options, words):
    with pytest.raises(ValueError, match=words):
        plain(2).region.bounds(**options)


def test_a_method_that_needs_a_paving_names_one_that_does_not():
    with pytest.raises(ValueError, match=r"at most 8 parameters.*use bounds with SPS"):
        sr.LADSPS(plain(10).region.model, rng=1).bounds()


@pytest.mark.parametrize("name", [2, 3, 10, *AWKWARD])
def test_the_ellipsoid_holds_the_witnesses(name):
    region = (case if name in AWKWARD else plain)(name).region
    largest = check_ellipsoid(region.ellipsoid(), witnesses(region.bounds()))
    assert largest > 0.3 or name in AWKWARD


@pytest.mark.parametrize(("d", "axes"), [(4, (0, 1)), (10, (7, 2))])
def test_outlines_of_projections(d, axes):
    region, turns = plain(d).region, np.arange(8) * np.pi / 8
    c = np.zeros((8, d))
    c[:, axes] = np.column_stack([np.cos(turns), np.sin(turns)])
    bounds, (inner, outer) = region.bounds(c), region.outline(axes)
    assert inner.is_valid and outer.is_valid and outer.covers(inner)
    assert inner.area > 0.5 * outer.area
    assert shapely.intersects_xy(outer, witnesses(bounds)[:, axes]).all()
    assert checks.within(bounds.outer, shapely.get_coordinates(inner) @ c[:, axes].T).all()


def test_plots_in_high_dimension():
    region = plain(6).region
    ax = region.plot(axes=(4, 1))
    assert region.names[4] in ax.get_xlabel() and region.names[1] in ax.get_ylabel()
    assert checks.within(np.array([ax.get_xlim(), ax.get_ylim()]), limits(6).inner[[4, 1]].T).all()
    assert sum(bool(x.patches) for x in np.ravel(region.plot())[0].figure.axes) == 15
    plt.close("all")


@pytest.mark.parametrize("d", [2, 3, 8])
def test_a_regressor_that_is_nonzero_once_leaves_only_its_parameter_free(d):
    X, y = random_data(d, n=20 * d)
    X[1:, -1] = 0.0
    region, exact = regression(X, y)
    bounds, others = region.bounds(), np.eye(d)[:-1]
    assert bounds.outer[-1].tolist() == [-INF, INF] and np.isfinite(bounds.outer[:-1]).all()
    assert (bounds.extent, bounds.complete) == ("unbounded", True)
    assert np.flatnonzero(region.direction).tolist() == [d - 1]
    assert f"direction ({region.names[-1]} " in " ".join(str(bounds).split())
    assert all(exact.contains(region.estimate + x * region.direction) for x in (1e30, -1e30))
    finite = region.bounds(others)
    check_bounds(finite, exact.contains, others)
    assert finite.extent == "unbounded"
    with pytest.raises(ValueError, match="unbounded"):
        region.ellipsoid()
    for j in 0, -1:
        box = np.tile([-INF, INF], (d, 1))
        box[j] = region.estimate[j] + [-0.01, 0.02]
        check_bounds(region.bounds(others, box=box), exact.contains, others, 0.01)
        assert region.bounds(box=box).outer[-1] == pytest.approx(box[-1])


@pytest.mark.parametrize("name", ["whole line", "three samples"])
def test_regions_with_no_finite_limit(name):
    bounds = case(name).region.bounds()
    assert bounds.extent == "unbounded" and (bounds.outer == [-INF, INF]).all()


@pytest.mark.parametrize(
    "name", ["Longley", "Pontius", "Filip", *(f"Wampler{k}" for k in range(1, 6))]
)
def test_nist_certified_estimates(name):
    path = data_file(f"{name}.dat")
    certified = np.array(re.findall(r"^ +B\d+ +(\S+)", path.read_text(), re.MULTILINE), float)
    y, *x = np.loadtxt(path, skiprows=60).T
    X = np.column_stack([y**0, *x]) if x[1:] else np.vander(x[0], len(certified), increasing=True)
    region, exact = regression(X, y, 0.5)
    bounds, noise_free = region.bounds(), name in ("Wampler1", "Wampler2")
    assert region.estimate == pytest.approx(certified, rel=1e-6)
    assert region.exact_fit == noise_free == ("The fit is exact" in str(bounds))
    if noise_free:
        assert bounds.outer == pytest.approx(np.column_stack([certified] * 2), rel=1e-6)
    else:
        assert checks.within(bounds.outer, certified[None]).all()
        check_bounds(bounds, exact.contains, tol=1e-4 if name == "Filip" else 1e-6)


def test_a_box_whose_range_overflows_hides_no_member():
    region, c = case("d=2").region, [1e10, -1e10]
    boxed = region.bounds(c, box=[[-1e300, 1e300], [-1e300, np.inf]])
    assert np.isfinite(boxed.outer).all()
    assert boxed.outer == pytest.approx(region.bounds(c).outer, rel=1e-4)


def test_limits_that_no_double_reaches_are_not_called_converged():
    region = sr.LADSPS(sr.LinearRegression(*random_data(3, 30)), 0.8, m=20, rng=69)
    bounds = region.bounds(tol=0.02)
    assert bounds.gap > 0.02 and bounds.status == "precision"
