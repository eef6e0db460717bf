import json
import shlex
import subprocess
import sys

import checks
import matplotlib.pyplot as plt
import numpy as np
import pytest
from cases import data_file, random_data, regression

import setregions as sr
from setregions.cli.main import main

X, Y = random_data(2)
ONES = np.ones(len(Y))
PAVE = "pave data.csv --y out"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in this process, beside data.csv; return its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    table = np.column_stack([X, Y, ONES, np.roll(Y, 1), np.append(ONES[1:], np.nan)])
    np.savetxt("data.csv", table, delimiter=",", header="a,b,out,flat,lagged,holed", comments="")

    def run(command):
        monkeypatch.setattr(sys, "argv", ["setregions", *shlex.split(command)])
        try:
            main()
        except SystemExit as stop:
            return stop.code, *capsys.readouterr()
        return 0, *capsys.readouterr()

    yield run
    plt.close("all")


def as_json(run, command):
    status, output, _ = run(f"{command} --json")
    assert status == 0
    return json.loads(output, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("--x a", sr.LinearRegression(np.column_stack([X[:, 0], ONES]), Y, ["a", "offset"])),
        ("--x 1 --x b --no-offset", sr.LinearRegression(X, Y, ["a", "b"])),
        ("--u a --nb 2 --nk 0", sr.FIR(X[:, 0], Y, 2, 0, offset=True)),
        ("--u a --u b --nk 2 --nk 0 --no-offset", sr.FIR(X, Y, 1, [2, 0], inputs=["a", "b"])),
    ],
)
def test_json_agrees_with_python(run, options, model):
    result = as_json(run, f"{PAVE} {options} --seed 3 --confidence 0.9 --gap 0.2")
    paving = sr.SPS(model, 0.9, rng=3).pave(0.2)
    expected = {
        "names": model.names,
        "n": model.n,
        "estimate": paving.region.estimate.tolist(),
        "bounds": paving.bounds.tolist(),
        "confidence": 0.9,
        "seed": 3,
        "volume": list(paving.volume),
        "gap": paving.gap,
        "complete": True,
    }
    assert {key: result[key] for key in expected} == expected


def test_the_printed_seed_replays_the_run(run):
    first = as_json(run, f"{PAVE} --x a --gap 0.1")
    assert as_json(run, f"{PAVE} --x a --gap 0.1 --seed {first['seed']}") == first


def test_a_box_limits_one_parameter(run):
    centre = as_json(run, f"{PAVE} --x a --seed 1")["estimate"][1]
    low, high = centre - 0.1, centre + 0.1
    result = as_json(run, f"{PAVE} --x a --seed 1 --box offset {low} {high}")
    assert result["bounds"][1] == pytest.approx([low, high])
    assert result["complete"] is False


def test_json_spells_missing_bounds_null(run):
    assert as_json(run, f"{PAVE} --x a --seed 1 --box a 100 101")["bounds"] == [[None, None]] * 2


@pytest.mark.parametrize("kind", ["time", "memory"])
def test_limits(run, kind):
    assert as_json(run, f"{PAVE} --x a --seed 1 --{kind}-limit 0")["status"] == kind


@pytest.mark.parametrize("command", ["demo", f"{PAVE} --x a --x b --gap 0.5 --seed 1"])
def test_summary_plot_and_file(run, command):
    status, output, _ = run(f"{command} --plot out.png --save out.npz")
    assert status == 0
    assert str(sr.load("out.npz")) in output
    assert plt.imread("out.png").std() > 0


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("pave absent.csv --y out --x a", "absent.csv"),
        ("pave data.csv --x a", "--y"),
        ("frobnicate", "frobnicate"),
        (PAVE, "--x"),
        (f"{PAVE} --x a --u b", "either"),
        (f"{PAVE} --x absent", "absent"),
        (f"{PAVE} --x out", "more than once"),
        (f"{PAVE} --x holed", "holed"),
        (f"{PAVE} --x flat", "flat, offset"),
        (f"{PAVE} --x lagged", "ARX"),
        (f"{PAVE} --x a --nb 2", "--u"),
        (f"{PAVE} --u a --nb 20", "too few samples"),
        (f"{PAVE} --u a --nb 5", "at most 5"),
        (f"{PAVE} --x a --confidence 95", "between 0 and 1"),
        (f"{PAVE} --x a --m 4", "nearest"),
        (f"{PAVE} --x a --gap small", "--gap"),
        (f"{PAVE} --x a --box c 0 1", "a, offset"),
        (f"{PAVE} --x a --box a 1 0", "low < high"),
        (f"{PAVE} --x a --plot out.doc", ".png"),
        (f"{PAVE} --x a --save absent/out.npz", "cannot write"),
        (f"{PAVE} --x a --save data.csv", "overwrite"),
    ],
)
def test_bad_input_is_one_line_and_status_2(run, command, words):
    status, output, errors = run(command)
    assert (status, output, len(errors.splitlines())) == (2, "", 1)
    assert words in errors


def test_engel(run):
    path = data_file("engel.csv")
    options = "--y foodexp --x income --seed 1 --plot engel.png --save engel.npz"
    result = as_json(run, f"pave {shlex.quote(str(path))} {options}")
    assert (result["n"], result["complete"]) == (235, True)
    assert result["estimate"] == pytest.approx([0.4852, 147.4754], abs=1e-4)
    x, y = np.loadtxt(path, delimiter=",", skiprows=1).T
    case = regression(np.column_stack([x, np.ones(235)]), y, 0.95, m=100)
    checks.check_sound(sr.load("engel.npz"), case.is_member)


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def test_the_demo_needs_no_extras():
    absent = "import sys; sys.modules.update(interval=None, pandas=None)"
    result = python("-c", f"{absent}; from setregions.cli.main import main; main()", "demo")
    assert result.returncode == 0, result.stderr
    assert "proven inside" in result.stdout


def test_a_real_process_ends_with_status_2():
    result = python("-m", "setregions", "pave", "absent.csv", "--y", "1", "--x", "2")
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
