"""Faults known from similar tools, as a user would meet them here.

Those that belong to one file's subject, such as interval arithmetic, are tested in that file.
"""

import json
import subprocess
import sys

import numpy as np
import pytest
import shapely
from cases import case, data_file, line
from pages import ROOT, blocks
from test_plants import region_of

import setregions as sr

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["control", "dask", "distributed", "interval", "pandas"]))
{example}
assert region.pave(0.1, box=[[0, 1], [0, 1]]).volume[0] > 0
plants = sr.PlantSet(region)
for call in lambda: plants.nominal, lambda: plants.weight(0):
    try:
        call()
    except ImportError as error:
        print(error, file=sys.stderr)

from setregions.cli.main import main
np.savetxt("data.csv", np.column_stack([u, y]))
sys.argv = "setregions pave data.csv --y 2 --u 1 --scheduler tcp://127.0.0.1:0".split()
main()
"""


def test_the_first_example_needs_no_extra_and_a_missing_one_is_named(tmp_path):
    """No call needs pyinterval. `.ci/installs` repeats the install itself, with no compiler."""
    example = next(text for language, text in blocks(ROOT / "README.md") if language == "python")
    code = WITHOUT_EXTRAS.format(example=example)
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2 and "proven bounded" in done.stdout, done.stderr
    nominal, weight, scheduler = (x for x in done.stderr.splitlines() if "install" in x)
    assert 'pip install ".[control]"' in nominal and nominal == weight
    assert 'pip install ".[dask]"' in scheduler


@pytest.mark.parametrize("f", [lambda p: p[0] * np.exp(900 * p[1]), lambda p: p[0] / p[1]])
def test_zero_times_an_infinite_bound_discards_no_member(f):
    paving = sr.Constraints(f, -1, 1).pave(0.05, box=[[0, 1], [-1, 1]])
    members = [[0, x] for x in (-1, -1e-300, 1e-300, 0.5, 0.8, 1)]
    assert (paving.classify(members) >= 0).all() and paving.classify([0.9, 0.5]) == -1
    assert np.isfinite([*paving.volume, *paving.bounds.ravel()]).all()


def test_a_search_that_runs_out_of_doubles_says_so():
    ends = [6746518849, 6746518852]
    paving = sr.Constraints(lambda p: np.cos(p[0]), 0.5, np.inf).pave(1e-9, box=[ends])
    assert len(paving.boxes("undetermined")) > 0 and paving.gap > 1e-9
    assert "stopped for precision" in " ".join(str(paving).split())


def test_an_export_has_the_right_powers_of_z_and_names_each_lag(tmp_path):
    plants = sr.PlantSet(region_of([0.5], [1, 0.5, 0.25], noise=1e-6, dt=None))
    assert plants.nominal.num[0][0] == pytest.approx([1, 0.5, 0.25], abs=1e-4)
    assert plants.nominal.den[0][0] == pytest.approx([1, -0.5, 0, 0], abs=1e-4)
    plants.export(tmp_path / "plants.json", [1.0])
    written = json.loads((tmp_path / "plants.json").read_text())
    assert written["terms"] == ["y[t-1]", "u[t-1]", "u[t-2]", "u[t-3]"]
    assert written["difference_equation"]["a"] == pytest.approx([0.5], abs=1e-4)
    assert written["matlab_polynomials"]["A"] == pytest.approx([1, -0.5], abs=1e-4)


def test_a_log_with_no_header_keeps_its_first_row_as_the_initial_state():
    table = sr.read_table(data_file("tclab_siso_steps.csv"))
    assert (len(table[3]), table[3][0]) == (571, pytest.approx(299.53, abs=0.005))
    region = sr.SPS(sr.ARX(table[2], table[3], 1, 1, offset=True), rng=1)
    assert region.model.n == 570
    assert region.estimate == pytest.approx([0.9966, 0.0022, 0.954], rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(("level", "label"), [(0.75, "1 - 1/4"), (0.5, "1 - 2/4")])
def test_the_printed_level_is_the_one_asked_for(level, label):
    text = " ".join(str(line(level).region.pave()).split())
    assert text.startswith(f"{level:.0%} SPS region") and f"exact, {label}," in text


@pytest.mark.parametrize(("level", "reason"), [(0.95, "m = 4 cannot give"), (95, "between 0 and")])
def test_a_level_out_of_reach_is_not_rounded(level, reason):
    with pytest.raises(ValueError, match=reason):
        line(level)


def test_neighbours_share_their_doubles_also_after_loading(tmp_path):
    """The box is halved near 0.3, which is not 0.1 + 0.2."""
    disc = sr.Constraints(lambda p: (p[0] - 0.3) ** 2 + (p[1] - 0.3) ** 2, 0, 0.03)
    paving = disc.pave(0.01, box=[[0.1, 0.5]] * 2)
    paving.save(tmp_path / "disc.npz")
    for each in paving, sr.load(tmp_path / "disc.npz"):
        kinds = "inside", "outside", "undetermined"
        low, high = np.concatenate([each.boxes(kind) for kind in kinds]).T
        for j in 0, 1:
            assert len(set(low[j]) ^ set(high[j])) == 2 < len(set(low[j]))  # the domain's own ends
        inner, outer = each.outline()
        main = max(shapely.get_parts(outer), key=shapely.area)  # specks of the band may stand apart
        assert inner.geom_type == "Polygon" and main.covers(inner)
        assert len(inner.interiors) == len(main.interiors) == 0


def test_the_outline_of_a_large_paving_has_the_area_of_its_boxes():
    paving = case("fir").region.pave(1e-8)
    assert sum(len(paving.boxes(kind)) for kind in ("inside", "undetermined")) > 100_000
    assert [shape.area for shape in paving.outline()] == pytest.approx(paving.volume, rel=1e-9)
