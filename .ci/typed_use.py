"""A user's code, for mypy: an installed setregions shows its types, though names load lazily."""

from typing import assert_type

import setregions as sr

region = sr.SPS(sr.FIR([1.0, 2.0, 4.0], [0.0, 1.0, 3.0], nb=1), confidence=0.9)
assert_type(region, sr.SPS)
assert_type(region.pave().refine(gap=0.1), sr.Paving)
assert_type(region.bounds(), sr.Bounds)
assert_type(sr.PlantSet(region).is_stable(), sr.Verdict)
assert_type(sr.load("region.npz").complete, bool)
assert_type(sr.__version__, str)

# With --strict, a comment that silences no error is itself an error.
region.pave(gap="small")  # type: ignore[arg-type]
sr.Absent()  # type: ignore[attr-defined]
