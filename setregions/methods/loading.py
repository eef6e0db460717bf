"""Rebuild a saved paving together with its region."""

import os
from typing import Any

from setregions.methods.ivsps import IVSPS
from setregions.methods.lscr import LSCR
from setregions.methods.method import Method
from setregions.methods.region import Intersection, Region
from setregions.methods.spcr import SPCR
from setregions.methods.sps import SPS
from setregions.models.dynamic import ARX, FIR
from setregions.models.linear import LinearRegression
from setregions.paving.result import Paving
from setregions.paving.storage import read

_MODELS: dict[str, Any] = {kind.__name__: kind for kind in (ARX, FIR, LinearRegression)}
_METHODS: dict[str, Any] = {kind.__name__: kind for kind in (IVSPS, LSCR, SPCR, SPS)}


def load(path: str | os.PathLike[str]) -> Paving:
    """Open a file written by `Paving.save`. The result can be refined."""
    return Paving(*read(path, _rebuild))


def _rebuild(record: dict[str, Any]) -> Region:
    if "parts" in record:
        return Intersection(*map(_rebuild, record["parts"]))
    model = _MODELS[record["model"]["kind"]](**record["model"]["arguments"])
    region: Method = _METHODS[record["kind"]](model, **record["arguments"])
    region.seed = record["seed"]
    return region
