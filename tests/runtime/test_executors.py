"""Executors never change a result, whatever happens to their workers. All is on loopback."""

import concurrent.futures as cf
import functools
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time

import numpy as np
import psutil
import pytest
from distributed import Client

import setregions as sr
from setregions.engine.budget import Budget
from setregions.runtime.deadline import OutOfTime
from tests.support import checks
from tests.support.cases import case, check_sound, random_data
from tests.support.cluster import local_cluster
from tests.support.commands import as_json
from tests.support.regions import REGIONS


def check_identical(a, b):
    checks.check_same(a, b)
    assert [x.boundary.tobytes() for x in a._chunks] == [x.boundary.tobytes() for x in b._chunks]


def spawned(workers):
    return cf.ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))


@pytest.fixture(scope="module")
def client():
    with local_cluster(n_workers=2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def own_client():
    """For tests that kill workers, which Dask does not always start again."""
    with local_cluster(n_workers=2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def pool():
    with spawned(1) as pool:
        yield pool


def test_the_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    sockets = [x for process in processes for x in process.net_connections()]
    assert {x.laddr.ip for x in sockets if x.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


@pytest.mark.parametrize("name", REGIONS)
def test_every_method_gives_the_local_paving(client, pool, name):
    region = REGIONS[name]()
    centre = np.ones(2) if name == "constraints" else region.estimate
    box = centre[:, None] + [-0.3, 0.3]
    pave = functools.partial(region.pave, 0.2, box=box, memory_limit=1e5, patience=0.01)
    local = pave(workers=1)
    assert len(local.boxes("undetermined")) > 1
    check_identical(pave(executor=pool), local)
    check_identical(pave(executor=client), local)


def test_refining(client, pool):
    coarse = case("d=3").region.pave(0.1)
    for executor in client, pool, client.get_executor():
        check_identical(coarse.refine(0.01, executor=executor), coarse.refine(0.01))


def kill_on_the_way(monkeypatch, pid):
    """Kill a process when the search has taken some results, and has more jobs under way."""
    original, taken = Budget.run, []

    def run_jobs(budget, work, jobs):
        for index, result in enumerate(original(budget, work, jobs)):
            if not taken and len(jobs) - index > 8:
                taken.append(os.kill(pid, signal.SIGKILL))
            yield result

    monkeypatch.setattr(Budget, "run", run_jobs)
    return taken


def large():
    return sr.SPS(sr.LinearRegression(*random_data(3, n=60)), 0.9, m=200, rng=1)


def test_a_killed_dask_worker(own_client, monkeypatch, caplog):
    client = own_client
    local = large().pave(0.003)
    _, pid = client.run(os.getpid).popitem()
    killed = kill_on_the_way(monkeypatch, pid)
    check_identical(large().pave(0.003, executor=client), local)
    assert killed and "runs here" not in caplog.text


def test_a_killed_process_leaves_the_rest_to_this_one(monkeypatch, caplog):
    local = large().pave(0.003)
    with spawned(1) as pool:
        killed = kill_on_the_way(monkeypatch, pool.submit(os.getpid).result())
        check_identical(large().pave(0.003, executor=pool), local)
    assert killed and caplog.text.count("the rest runs here") == 1


def weighed(job, ballast):
    time.sleep(0.02)
    return job, os.getpid(), id(ballast)


def test_a_pool_reads_the_shared_data_once(pool):
    budget, work = Budget(executor=pool), functools.partial(weighed, ballast=np.zeros(100_000))
    jobs, _, copies = zip(*budget.run(work, [0, 1, 2]), *budget.run(work, [3, 4]), strict=True)
    assert jobs == (0, 1, 2, 3, 4) and len(set(copies)) == 1


class Silent(cf.Executor):
    def __init__(self, size=1):
        self.futures, self._max_workers = [], size

    def submit(self, *_):
        self.futures.append(cf.Future())
        return self.futures[-1]


def test_the_jobs_in_flight_follow_the_size_of_the_executor(client):
    with pytest.raises(OutOfTime):
        next(Budget(0.0, executor=(executor := Silent(50))).run(abs, list(range(1000))))
    assert len(executor.futures) == 200 and all(x.cancelled() for x in executor.futures)
    budget = Budget(executor=client)
    assert list(budget.run(abs, [-1, -2])) == [1, 2]
    assert budget._remote._ahead() == 8


def test_a_time_limit_and_ctrl_c_end_the_wait_for_an_empty_cluster(caplog):
    region = case("fir").region
    with local_cluster(n_workers=0) as cluster, Client(cluster, set_as_default=False) as client:
        late = region.pave(time_limit=0.3, executor=client)
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        interrupted = region.pave(executor=client)
    assert (late.status, interrupted.status) == ("time", "interrupted")
    assert "no workers" in caplog.text
    check_sound(late, "fir")
    with pytest.raises(ValueError, match="closed"):
        region.pave(executor=client)


def test_another_version_is_refused(client, pool, monkeypatch):
    monkeypatch.setattr("setregions.runtime.cluster.remote.source_hash", lambda: 0)
    for executor in client, pool:
        with pytest.raises(ValueError, match="another version"):
            case("fir").region.pave(executor=executor)


def test_what_is_no_working_executor_is_refused():
    (closed := cf.ThreadPoolExecutor(1)).shutdown()
    for executor, words in ("tcp://host", "must be a Dask"), (4, "must be"), (closed, "no work"):
        with pytest.raises(ValueError, match=words):
            case("fir").region.pave(executor=executor)
        with pytest.raises(ValueError, match=words):
            study(executor=executor)


def simulate(rng):
    u = rng.normal(size=20)
    return sr.LinearRegression(u, u + rng.normal(size=20)), [1.0]


def half(model, seed):
    return sr.SPS(model, 0.5, m=10, rng=seed)


def study(method=half, **options):
    return sr.coverage(simulate, {"half": method}, 131, rng=1, **options)


def test_a_study_is_the_same_on_any_executor(client, pool):
    local = study()
    assert 40 < local["half"].hits < 90
    with cf.ThreadPoolExecutor(2) as threads:
        for executor in client, pool, threads:
            assert study(executor=executor) == local
        for executor in client, threads, client.get_executor():
            assert study(lambda model, seed: half(model, seed), executor=executor) == local
    with pytest.raises(ValueError, match=r"cannot pickle.*top level of a module"):
        study(lambda model, seed: half(model, seed), executor=pool)


def test_the_command_line_takes_a_scheduler(client, run):
    pave, remote = "pave data.csv --y out --x a --seed 1", f"--scheduler {client.scheduler.address}"
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert as_json(run, f"{pave} {remote} --save p.npz") == as_json(run, f"{pave} --workers 1")
    assert client.run(lambda dask_worker: dask_worker.state.executed_count) != before
    assert as_json(run, f"refine p.npz {remote} --save q.npz") == as_json(run, "refine p.npz")


def test_the_command_line_names_what_is_wrong(run, monkeypatch):
    def check(options, words):
        status, output, errors = run(f"pave data.csv --y out --x a {options}")
        assert (status, output, errors.count("\n")) == (2, "", 1) and words in errors

    monkeypatch.setattr("setregions.cli.search._CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        option = f"--scheduler tcp://127.0.0.1:{reserved.getsockname()[1]}"
        check(option, "cannot reach")
        reserved.listen()  # and never answer
        check(option, "no answer")
        check("--scheduler ''", "takes an address")
        check("--workers 0", "workers must")
        monkeypatch.setitem(sys.modules, "distributed", None)
        check(option, 'pip install ".[dask]"')


def test_shared_data_reach_every_worker_once_and_outlive_them(own_client):
    work, jobs = functools.partial(weighed, ballast=np.zeros(3_000_000)), list(range(40))
    budget = Budget(executor=own_client)
    results = [*budget.run(work, jobs), *budget.run(work, jobs)]
    assert [result[0] for result in results] == 2 * jobs
    copies = {result[1:] for result in results}
    assert len(copies) == len(dict(copies)) == 2
    fetches = own_client.run(lambda dask_worker: dask_worker.state.transfer_incoming_count_total)
    assert max(fetches.values()) == 1
    for pid in dict(copies):
        os.kill(pid, signal.SIGKILL)
    own_client.cluster.scale(3)
    later = list(budget.run(work, jobs))
    assert [result[0] for result in later] == jobs
    assert not {result[1] for result in later} & set(dict(copies))
