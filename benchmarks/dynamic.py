"""Dynamic systems: SPCR and re-simulated SPS, m = 100, q = 5, from arrays to paving."""

import functools
from collections.abc import Callable, Iterator

import setregions as sr
from benchmarks import grids, systems
from benchmarks.timing import Row, against, duration, paving_seconds, seconds, within

Case = Callable[[], sr.SPCR | sr.SPS]
GAP, POINTS, MINUTE = 1e-3, 200, 60.0


def figure1(n: int) -> Case:
    u, y = systems.bilinear(n)
    return lambda: sr.SPCR(sr.ARX(u, y, 1, 1, nk=0, initial="zero"), k=2, l=2, rng=1)


def arx(method: type[sr.SPCR | sr.SPS], na: int, nb: int, n: int) -> Case:
    u, y = systems.arx(na, nb, n)
    return lambda: method(sr.ARX(u, y, na, nb), rng=1)


def rows() -> Iterator[Row]:
    for n in 50, 200, 400:
        yield _beside_grid(f"SPCR, Figure 1, n = {n}", figure1(n))
    yield _beside_grid("SPS, ARX(1,1), n = 200", arx(sr.SPS, 1, 1, 200))
    for na, nb, gap in (1, 2, 0.05), (2, 2, 0.5):
        yield _in_a_minute(sr.SPCR, na, nb, gap)
        yield _in_a_minute(sr.SPS, na, nb, gap)
    yield from _growth("SPCR, Figure 1", figure1)
    yield from _growth("SPS, ARX(1,1)", functools.partial(arx, sr.SPS, 1, 1))


def _beside_grid(work: str, build: Case) -> Row:
    """The grid is given the region's bounds for nothing; the paving has to find them."""
    region = build()
    box, model = region.pave(GAP).bounds, region.model
    data, test = (model.regressors, model.data[:, 0]), (region.signs, region.q, box, POINTS)
    if isinstance(region, sr.SPCR):
        grid = functools.partial(grids.spcr, *data, model.drivers.values[:, 0], *test)
    else:
        grid = functools.partial(grids.arx_sps, *data, *test)
    grids.check(grid(), region, box)
    ours, name = paving_seconds(build, GAP), f"{POINTS} × {POINTS} grid"
    return against(f"{work}, gap {GAP:g}", ours, name, seconds(grid), 1)


def _in_a_minute(method: type[sr.SPCR | sr.SPS], na: int, nb: int, gap: float) -> Row:
    """The result is the extent, since a gap within a window says less than one over all space."""
    build, extents = arx(method, na, nb, 200), []

    def work() -> None:
        paving = build().pave(gap, workers=1, time_limit=5 * MINUTE)
        extents.append(f"extent {paving.extent}" if paving.gap <= gap else "")

    name = f"{method.__name__}, ARX({na},{nb}), n = 200, gap {gap:g}"
    row = within(name, seconds(work), MINUTE)
    if not all(extents):
        return row._replace(result="gap not reached", met=False)
    return row._replace(result=extents[-1])


def _growth(work: str, case: Callable[[int], Case]) -> Iterator[Row]:
    """Ten times the samples may take ten times as long."""
    before = None
    for n in 100, 1000, 10_000:
        ours = paving_seconds(case(n), GAP)
        row = Row(f"{work}, n = {n:,}, gap {GAP:g}", duration(ours))
        if before is not None:
            growth = f"{ours / before:.1f}× the row above"
            row = row._replace(result=growth, target="at most 10×", met=ours <= 10.0 * before)
        yield row
        before = ours
