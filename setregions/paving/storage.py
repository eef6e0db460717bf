"""The file format of a paving: see docs/file-format.md."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable
from typing import Any, get_args

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.processor import proof
from setregions.engine.lattice import DEPTHS, Lattice
from setregions.engine.leaves import OPEN, PLACE, Leaves
from setregions.engine.search import Status
from setregions.engine.tree import NO_KIND, Tree
from setregions.paving.atomic import replacing
from setregions.paving.domain import Domain
from setregions.paving.pavable import Extent, Pavable

FORMAT, VERSION = "setregions paving", 1
_TYPES = {
    "depths": np.uint8,
    "kinds": np.int8,
    "cells": np.float64,
    "counts": np.int32,
    "live": np.int32,
}
_DAMAGE = (ValueError, KeyError, TypeError, IndexError, EOFError, zipfile.BadZipFile, zlib.error)


@proof
def write(
    path: str | os.PathLike[str],
    region: Pavable,
    domain: Domain,
    runs: list[Leaves],
    status: Status,
) -> None:
    """Replace the file in one step, so that a failure leaves the earlier one whole."""
    arrays: dict[str, Any] = {}
    if any(run.fitted is not None for run in runs):
        comparisons = len(domain.search(region).comparisons.table)
        runs = [run.without_fits(comparisons) for run in runs]

    def set_aside(array: Any) -> dict[str, str]:
        name = f"array{len(arrays)}"
        arrays[name] = array
        return {"$array": name}

    record = {
        "format": FORMAT,
        "version": VERSION,
        "region": region.record(),
        "status": status,
        "extent": domain.extent,
        "complete": domain.complete,
        "origin": domain.frame.origin,
        "matrix": domain.frame.matrix,
        "radius": domain.lattice.radius,
        "slack": domain.lattice.slack,
        "box": domain.box,
        "faces": domain.faces,
        "runs": np.array([[len(run.depths), len(run.cells), len(run.live)] for run in runs]),
        "totals": np.array([[run.inner, run.outer, run.worth] for run in runs]),
        **{name: np.concatenate([getattr(run, name) for run in runs]) for name in _TYPES},
    }
    header = json.dumps(record, default=set_aside)
    with replacing(path) as file:
        np.savez(file, header=np.array(header), **arrays)


@proof
def read(
    path: str | os.PathLike[str], rebuild: Callable[[dict[str, Any]], Pavable]
) -> tuple[Pavable, Domain, list[Leaves], Status]:
    """Return what a `Paving` is made of."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            header = str(archive["header"])
            version = _version(json.loads(header))
            if version == VERSION:
                record = json.loads(
                    header, object_hook=lambda x: archive[x["$array"]] if "$array" in x else x
                )
                return _unpack(record, rebuild(record["region"]))
    except _DAMAGE as error:
        raise ValueError(f"{path} is not a setregions paving, or is damaged ({error})") from None
    raise ValueError(
        f"{path} has format version {version}, and this release reads version {VERSION}; "
        "a newer setregions opens it"
    )


def _version(header: dict[str, Any]) -> Any:
    if header["format"] != FORMAT:
        raise ValueError("its header names another format")
    return header["version"]


def _unpack(
    record: dict[str, Any], region: Pavable
) -> tuple[Pavable, Domain, list[Leaves], Status]:
    frame = Frame(record["origin"], record["matrix"])
    lattice = Lattice(record["radius"], record["slack"])
    domain = Domain(
        frame, lattice, *(record[key] for key in ("box", "faces", "extent", "complete"))
    )
    arrays = [np.ascontiguousarray(record[name], kind) for name, kind in _TYPES.items()]
    ends = np.cumsum(record["runs"], axis=0)[:-1].T
    parts = [np.split(array, ends[k]) for array, k in zip(arrays, (0, 0, 1, 1, 2), strict=True)]
    runs = [Leaves(*run) for run in zip(*parts, *record["totals"].T.tolist(), strict=True)]

    # Kernels trust their indices, so check everything that they index with.
    d, comparisons = len(region.names), domain.search(region).comparisons
    Tree(lattice, runs).walk(NO_KIND)
    sound = frame.origin.shape == lattice.radius.shape == (d,) and frame.matrix.shape == (d, d)
    sound &= record["status"] in get_args(Status) and domain.extent in get_args(Extent)
    sound &= bool(arrays[0].max() < DEPTHS - 2) and all(
        _fits(run, d, comparisons.need.size) for run in runs
    )
    sizes, live = arrays[3][:, 0], arrays[4]
    sound &= bool(((sizes >= 0) & (sizes <= len(comparisons.table))).all())
    if not (sound and ((live >= 0) & (live < len(comparisons.table))).all()):
        raise ValueError("its parts do not fit together")
    return region, domain, runs, record["status"]


def _fits(run: Leaves, d: int, groups: int) -> bool:
    cells = np.count_nonzero(run.kinds == OPEN)
    shapes = run.kinds.shape, run.cells.shape, run.counts.shape, run.live.shape
    wanted = (
        run.depths.shape,
        (cells, PLACE + 3 * d),
        (cells, 1 + groups),
        (run.counts[:, 0].sum(),),
    )
    return shapes == wanted
