"""Read the variables of .mat, .npz and .npy files, and arrange them as columns."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setregions.files.limits import check_archive, check_size, decoding

SUFFIXES = (".mat", ".npz", ".npy")
_MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint")

Array = NDArray[Any]


def read_arrays(path: Path) -> dict[str, Array]:
    """Return the variables by name, in the file's order. That of a .npy file is named ""."""
    if path.suffix.lower() == ".mat":
        return _read_mat(path)
    with path.open("rb") as file, decoding(path):
        if path.suffix.lower() == ".npy":
            return {"": np.lib.format.read_array(file, allow_pickle=False)}
        check_archive(path)
        with np.load(file, allow_pickle=False) as archive:
            return {name: np.asarray(archive[name]) for name in archive.files}


def _read_mat(path: Path) -> dict[str, Array]:
    from scipy.io import matlab  # slow to import

    with path.open("rb") as file, decoding(path):
        if matlab.matfile_version(file)[0] == 2:
            raise ValueError("version 7.3 is not supported; save it with -v7")
        try:
            listed = matlab.whosmat(file)  # reads only the headers
        except TypeError:  # MATLAB objects have no shape
            raise ValueError("save plain arrays, not tables, strings or other objects") from None
        shapes = {name: shape for name, shape, kind in listed if kind.startswith(_MATLAB_NUMBERS)}
        shapes.pop("__function_workspace__", None)
        if not shapes:
            found = ", ".join(f"{name!r} is a {kind}" for name, _, kind in listed)
            raise ValueError(f"save plain numeric arrays; {found or 'it has no variables'}")
        check_size(sum(8 * math.prod(shape) for shape in shapes.values()))
        loaded = matlab.loadmat(file, variable_names=list(shapes))
        return {name: np.asarray(loaded[name]) for name in shapes}


def as_columns(arrays: dict[str, Array]) -> list[tuple[str, Array]]:
    """Return (name, vector) pairs; the columns of a lone matrix have no name."""
    arrays = {
        name: array.ravel() if array.size in array.shape else array
        for name, array in arrays.items()
        if array.size > 1 and name not in ("signs", "tie_order")
    }
    if not arrays:
        raise ValueError("the file holds no vector or matrix of data")
    if len({len(a) for a in arrays.values()}) > 1 or any(a.ndim > 2 for a in arrays.values()):
        found = ", ".join(f"{n!r} is {' × '.join(map(str, a.shape))}" for n, a in arrays.items())
        raise ValueError(f"expected vectors or matrices with the same number of rows, but {found}")
    columns: list[tuple[str, Array]] = []
    for name, array in arrays.items():
        if array.dtype.names and array.ndim == 1:
            columns += [(field, array[field]) for field in array.dtype.names]
        elif array.ndim == 1:
            columns.append((name, array))
        else:
            alone = len(arrays) == 1
            columns += [("" if alone else f"{name} {i}", v) for i, v in enumerate(array.T, 1)]
    return columns
