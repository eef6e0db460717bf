"""A copy of the package whose kernels are plain Python, so that a mutant costs no compilation.

The names below stand in for numba's intrinsics, with one lane in place of sixteen.
"""

import ctypes
import ctypes.util
import importlib
import math
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

_fma = ctypes.CDLL(ctypes.util.find_library("m")).fma
_fma.argtypes, _fma.restype = [ctypes.c_double] * 3, ctypes.c_double

STAND_INS: dict[str, dict[str, Any]] = {
    "runtime/compiler/compiled.py": {"kernel": lambda function: function},
    "arithmetic/products.py": {"fused_multiply_add": lambda *x: np.float64(_fma(*x))},
    "runtime/compiler/lanes.py": {
        "WIDTH": 1,
        "_BYTES": 8,
        "where": lambda mask, chosen, other: np.float64(chosen if mask else other),
        "every": bool,
        "add_product": lambda total, a, b: np.float64(_fma(a, b, total)),
        "lane_sum": np.float64,
        "stretch": lambda array, first, count: array.flat[first] if count > 0 else np.float64(0.0),
        "as_lanes": lambda arrays: tuple(x[..., 0] for x in arrays),
        "choose": lambda chosen, first, size: size * chosen[first],
        "pick": lambda rows, start, column: rows.flat[start + column],
        "place": lambda number, rows, start, column: rows.put(start + column, number),
        "store_bytes": lambda number, array, first: array.put(first, number),
    },
}
# Compiled code returns NaN or infinity where these two would raise.
_QUIET_MATH = SimpleNamespace(**vars(math) | {"sqrt": np.sqrt, "ldexp": np.ldexp})


def load_copy(checkout: Path, copy: Path) -> list[Any]:
    """Copy the package, import it from there, and return the margins' tests."""
    shutil.copytree(checkout / "setregions", copy / "setregions", ignore=lambda *_: ["__pycache__"])
    for name in STAND_INS:
        with open(copy / "setregions" / name, "a", encoding="utf-8") as file:
            file.write(f"from {__name__} import STAND_INS\nglobals().update(STAND_INS[{name!r}])\n")
    sys.path.insert(0, str(copy))
    files = sorted(checkout.glob("tests/*/test_*_margins.py"))
    modules = [importlib.import_module(f"tests.{x.parent.name}.{x.stem}") for x in files]
    for name, module in list(sys.modules.items()):
        if name.startswith("setregions.") and vars(module).get("math") is math:
            vars(module)["math"] = _QUIET_MATH
    np.seterr(all="ignore")
    return [x for module in modules for name, x in vars(module).items() if name.startswith("test_")]
