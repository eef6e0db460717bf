"""The tables of terms and reasons match the code as it is."""

import re

import pytest

from tests.mutation.interpreted import STAND_INS
from tests.mutation.mutants import find
from tests.mutation.reasons import REASONS
from tests.mutation.terms import TERMS
from tests.support.pages import ROOT, read

PACKAGE = ROOT / "setregions"


@pytest.mark.parametrize("name", sorted({*TERMS, *REASONS}))
def test_every_term_and_reason_matches_a_statement(name):
    mutants = find(read(PACKAGE / name), TERMS.get(name, []))
    assert mutants
    assert [x for x in REASONS.get(name, []) if not any(map(x.is_about, mutants))] == []


def test_the_tool_can_call_every_margin_test():
    files = ROOT.glob("tests/*/test_*_margins.py")
    assert [x.name for x in files if re.search(r"^def test_\w+\([^)]", read(x), re.M)] == []


@pytest.mark.parametrize("name", STAND_INS)
def test_every_stand_in_replaces_something(name):
    assert [x for x in STAND_INS[name] if x not in read(PACKAGE / name)] == []
