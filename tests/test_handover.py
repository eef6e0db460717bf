"""The commands that take other people's files, and those that hand a result on."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat
from test_cli import PAVE, X, Y, as_json, run  # noqa: F401 (a fixture)

import setregions as sr

# ruff: noqa: F811
REGION = sr.SPS(sr.LinearRegression(X, Y, ["a", "b"]), 0.9, m=20, rng=5)
GRID = REGION.grid(points=30)
COMPARE = "compare data.csv --y out --x a --x b --no-offset --confidence 0.9"
NAME = "<script>$x_{$</script>"


def write(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), delimiter=",", header=header, comments="")


@pytest.fixture
def theirs(run):
    write("signs.csv", "", REGION.signs)
    write("grid.csv", "", GRID.points, GRID.inside)
    write("named.csv", "Inside,B,z,A", GRID.inside, GRID.points[:, [1, 1, 0]])
    draw = {"signs": REGION.signs, "tie_order": REGION.tie_order + 1}
    savemat("all.mat", {"inside": GRID.inside, "points": GRID.points, **draw})


@pytest.mark.parametrize(
    "files",
    ["grid.csv --signs signs.csv", "named.csv --signs signs.csv", "all.mat --signs all.mat"],
)
def test_a_grid_with_its_signs_agrees(run, theirs, files):
    result = as_json(run, f"{COMPARE} --grid {files}")
    assert (result["contradictions"], result["m"]) == (0, 20)
    assert result["grid_volume"] == pytest.approx(GRID.volume)


def test_a_wrong_verdict_is_listed(run, theirs):
    write("grid.csv", "", GRID.points, np.append(1, GRID.inside[1:]))
    result = as_json(run, f"{COMPARE} --grid grid.csv --signs signs.csv --report r.html")
    assert (result["contradictions"], result["disagreeing"]) == (1, [GRID.points[0].tolist()])
    assert "1 contradiction" in Path("r.html").read_text()


def test_without_the_signs_nothing_is_counted(run, theirs):
    assert as_json(run, f"{COMPARE} --grid grid.csv --seed 1")["contradictions"] is None
    assert "by chance" in " ".join(run(f"{COMPARE} --grid grid.csv --seed 1")[1].split())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--grid grid.csv --x flat", "a column for each of a, b, flat"),
        ("--grid named.csv --inside z", "only 0 and 1"),
        ("--grid grid.csv --signs grid.csv", "not 1 or -1"),
        ("--grid grid.csv --signs signs.csv --method permutation", "--signs does not go"),
        ("--grid grid.csv --report grid.csv", "would overwrite"),
        ("--grid grid.csv --report r.txt", ".html"),
    ],
)
def test_bad_input_names_its_cause(run, theirs, options, cause):
    status, _, errors = run(f"{COMPARE} {options}")
    assert status == 2
    assert cause in errors


def test_the_sample_time_comes_from_a_column(run):
    times = 0.5 * np.arange(len(Y)) + 0.01 * np.sin(np.arange(len(Y)))
    write("log.csv", "t,u,y", times, X[:, 0], Y)
    result = as_json(run, "control log.csv --y y --u u --time t")
    assert result["dt"] == pytest.approx(0.5, rel=1e-2)
    write("log.csv", "t,u,y", times + (times > 5), X[:, 0], Y)
    status, _, errors = run("control log.csv --y y --u u --time t")
    assert status == 2
    assert "gap" in errors


def test_show_and_refine_continue_a_saved_paving(run):
    first = as_json(run, f"{PAVE} --x a --gap 0.1 --save p.npz")
    assert as_json(run, "show p.npz") == first
    finer = as_json(run, "refine p.npz")
    assert finer["gap"] <= first["gap"] / 4
    assert first["volume"][0] <= finer["volume"][0] <= finer["volume"][1] <= first["volume"][1]
    assert as_json(run, "refine p.npz --gap 1e-6 --save q.npz")["gap"] <= 1e-6
    assert as_json(run, "show p.npz") == finer


@pytest.mark.parametrize(("command", "pictures"), [("pave", 2), ("bounds", 2), ("control", 1)])
def test_a_report_stands_alone_keeps_names_as_text_and_replays(run, command, pictures):
    write("log.csv", f"{NAME},y", X[:, 0], Y)
    first = run(f"{command} log.csv --y y --u {shlex.quote(NAME)} --report r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    assert first[0] == 0
    assert "<script" not in page
    assert html.escape(NAME) in page
    assert re.findall(r'(?:src|href)="(.{10})', page) == ["data:image"] * pictures
    assert page.count("jointly symmetric") == 1
    assert "DC gain" in page
    replay = html.unescape(re.search("<pre>setregions (.*)</pre>", page)[1])
    assert run(replay)[1] == first[1]


def test_a_contradicted_level_is_not_presented_as_established(run):
    rng = np.random.default_rng(0)
    write("log.csv", "u,y", rng.normal(size=300), np.cumsum(rng.normal(size=300)))
    for command in "pave", "bounds", "control":
        output = run(f"{command} log.csv --y y --u u --report r.html")[1]
        for text in " ".join(output.split()), Path("r.html").read_text(encoding="utf-8"):
            assert "95% level not established" in text
            assert "a higher order" in text
            assert "level is exact" not in text
    assert as_json(run, "pave log.csv --y y --u u")["check"]["passed"] is False


def test_notebooks_get_a_table_with_names_as_text():
    region = sr.SPS(sr.LinearRegression(X, Y, [NAME, "b"]), rng=0)
    for result in region, region.pave(), region.bounds():
        page = result._repr_html_()
        assert f"<th>{html.escape(NAME)}</th>" in page
        assert "<script" not in page
