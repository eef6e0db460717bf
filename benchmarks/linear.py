"""Linear SPS: FIR, m = 100, q = 10, from arrays to paving."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

import setregions as sr
from benchmarks import grids, systems
from benchmarks.codac_peer import codac_seconds
from benchmarks.timing import Row, against, paving_seconds, peak_megabytes, seconds, within


def case(d: int, n: int) -> Callable[[], sr.SPS]:
    u, y = systems.fir(d, n)
    return lambda: sr.SPS(sr.FIR(u, y, nb=d), confidence=0.9, rng=1)


def rows() -> Iterator[Row]:
    yield _beside_codac(2, 50, 1e-3, 200)
    yield _beside_grid()
    yield _beside_codac(3, 200, 0.03, 200)
    build = case(2, 50)
    ours, memory = paving_seconds(build, 1e-8), peak_megabytes(lambda: build().pave(1e-8))
    row = within("d = 2, n = 50, gap 1e-8", ours)
    yield row._replace(result=f"{memory:.0f} MB", target="100 MB", met=memory < 100)
    for d, n, gap in (4, 200, 0.1), (5, 200, 0.5), (2, 1_000_000, 1e-4):
        yield within(f"d = {d}, n = {n:,}, gap {gap:g}", paving_seconds(case(d, n), gap))


def _beside_codac(d: int, n: int, gap: float, factor: float) -> Row:
    build = case(d, n)
    region = build()
    coarse = region.pave()
    boxes, corners = coarse.boxes("undetermined"), list(itertools.product((0, 1), repeat=d))
    outer = coarse.frame.to_parameters(boxes[:, np.arange(d), corners].reshape(-1, d))
    X, y = region.model.regressors, region.model.data[:, 0]
    peer = codac_seconds(X, y, region.signs, region.q, outer, gap)
    return against(
        f"d = {d}, n = {n}, gap {gap:g}", paving_seconds(build, gap), "Codac", peer, factor
    )


def _beside_grid() -> Row:
    build = case(2, 50)
    region = build()
    box = region.pave().bounds
    arguments = region.model.regressors, region.model.data[:, 0], region.signs, region.q, box, 200
    grids.check(grids.linear_sps(*arguments), region, box)
    peer = seconds(lambda: grids.linear_sps(*arguments))
    return against(
        "d = 2, n = 50, gap 0.0001", paving_seconds(build, 1e-4), "200 × 200 grid", peer, 1
    )
