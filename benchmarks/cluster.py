"""What a batch costs on a local Dask cluster and on a process pool, beside the work in it."""

import multiprocessing
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any

import numpy as np
from distributed import Client, LocalCluster

import setregions as sr
from benchmarks.timing import Row, duration
from setregions.engine.budget import Budget

BATCHES = 200


def _pavings() -> dict[str, tuple[sr.Region, float]]:
    rng = np.random.default_rng(1)
    X, u, noise = rng.normal(size=(100, 4)), rng.normal(size=200), 0.3 * rng.laplace(size=200)
    y = np.zeros(200)
    for t in range(1, 200):
        y[t] = 0.6 * y[t - 1] + u[t - 1] + 0.2 + noise[t]
    linear = sr.LinearRegression(X, X.sum(axis=1) + noise[:100])
    line = sr.LinearRegression(X[:, :3], X[:, :3].sum(axis=1) + noise[:100])
    return {
        "linear SPS, d = 4": (sr.SPS(linear, rng=1), 0.15),
        "ARX SPS, d = 3": (sr.SPS(sr.ARX(u, y, 1, 1, offset=True), rng=1), 0.05),
        "output-error SPS, d = 2": (sr.SPS(sr.OutputError(u, y - 0.5, 1, 1), rng=1), 1e-4),
        "LAD, d = 3": (sr.LADSPS(line, rng=1), 0.05),
    }


def _simulate(rng: np.random.Generator) -> tuple[sr.LinearRegression, list[float]]:
    X = rng.normal(size=(50, 2))
    return sr.LinearRegression(X, X.sum(axis=1) + rng.laplace(size=50)), [1.0, 1.0]


def _metered() -> Iterator[tuple[str, list[tuple[float, int, int]]]]:
    for name, (region, gap) in _pavings().items():
        region.pave(0.9, workers=1)  # compile first
        region.pave(gap, executor=(meter := _Meter()))
        yield f"{name}, gap {gap:g}", meter.batches
    methods = {"SPS": lambda model, seed: sr.SPS(model, rng=seed)}
    sr.coverage(_simulate, methods, 1)
    sr.coverage(_simulate, methods, 10_000, rng=1, executor=(meter := _Meter()), progress=False)
    yield "coverage of SPS, 10,000 trials", meter.batches


class _Meter(ThreadPoolExecutor):
    """Runs each batch at once, and notes its time and the bytes that would travel."""

    def __init__(self) -> None:
        super().__init__(1)
        self.batches: list[tuple[float, int, int]] = []

    def submit(self, call: Callable[..., Any], work: Any, job: Any) -> Future[Any]:
        start, future = time.process_time(), Future()
        future.set_result(result := call(work, job))
        spent = time.process_time() - start
        self.batches.append((spent, len(pickle.dumps(job)), len(pickle.dumps(result))))
        return future


def _echo(job: tuple[bytes, int]) -> bytes:
    return bytes(job[1])


def _cost(
    executor: Executor | Client, sent: int, returned: int, others: Callable[[], float]
) -> tuple[float, float]:
    """For batches with no work: the CPU time of this process for each, and that of the others."""
    budget = Budget(executor=executor)
    jobs = [(bytes(sent), returned) for _ in range(BATCHES)]  # distinct, or pickle would share them
    list(budget.run(_echo, jobs[:8]))
    before, start = others(), time.process_time()
    for _ in budget.run(_echo, jobs):
        pass
    return (time.process_time() - start) / BATCHES, (others() - before) / BATCHES


def rows() -> Iterator[Row]:
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(host="127.0.0.1", n_workers=1, threads_per_worker=1, **quiet) as cluster,
        Client(cluster) as client,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        executors = {
            "Dask": (client, lambda: sum(client.run(time.process_time).values())),
            "a process pool": (pool, lambda: pool.submit(time.process_time).result()),
        }
        for name, batches in _metered():
            work, sent, returned = np.mean(batches, axis=0)
            sizes = f"{len(batches)} batches of {(sent + returned) / 1e3:,.1f} kB"
            yield Row(f"{name}: work in a batch", duration(work), result=sizes)
            for kind, (executor, others) in executors.items():
                here, there = _cost(executor, int(sent), int(returned), others)
                result = f"worker {duration(there)}; speed-up at most {work / here:.1f}×"
                yield Row(f"its cost to the caller on {kind}", duration(here), result=result)
