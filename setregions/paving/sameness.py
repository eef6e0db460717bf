"""Did two tests use the same random draw, and are they the same test?"""

from typing import Any

import numpy as np

from setregions.paving.grids.grid import Grid
from setregions.paving.pavable import Pavable


def parts_of(region: Pavable) -> list[Any]:
    """The regions of an intersection, or the region itself."""
    return getattr(region, "parts", [region])


def random_parts(region: Pavable) -> list[Any]:
    """Those that depend on a draw."""
    return [part for part in parts_of(region) if hasattr(part, "tie_order")]


def same_test(a: Pavable, b: Pavable, but: tuple[str, ...] = ()) -> bool:
    """Whether the method, data, options and draw are equal, the arguments `but` aside."""
    if a is b:
        return True
    try:
        records = a.record(), b.record()
    except ValueError:  # a user's function that cannot be recorded
        return False
    # Options may name a model's inputs, whose names its record does not always hold.
    inputs = [[x.model.drivers.names for x in random_parts(region)] for region in (a, b)]
    return same_record(*records, but) and inputs[0] == inputs[1]


def same_record(a: dict[str, Any], b: dict[str, Any], but: tuple[str, ...] = ()) -> bool:
    return _equal(a, b, skipped=("seed", *but))


def other_draw(region: Pavable, grid: Grid) -> str | None:
    """What is known to differ between the region's draw and the grid's, if anything."""
    own = [_draw(part) for part in random_parts(region)]
    if grid.region is None:
        theirs = [_bare_draw(grid, part) for part in random_parts(region)]
    else:
        theirs = [_draw(part) for part in random_parts(grid.region)]
    for mine, other in zip(own, theirs, strict=False):
        for name, value in other.items():
            if value is not None and mine[name] is not None and not _equal(value, mine[name]):
                return name
    return None


def _draw(part: Any) -> dict[str, Any]:
    return {
        "signs": part.signs if hasattr(part, "signs") else part.permutations,
        "tie order": _ties(part.tie_order),
        "deltas": part.options.get("deltas"),
    }


def _bare_draw(grid: Grid, part: Any) -> dict[str, Any]:
    signs, block, n = grid.signs, part.options.get("block") or 1, part.model.n
    if signs is not None and block > 1 and signs.shape[1] == -(-n // block):
        signs = signs[:, np.arange(n) // block]
    return {"signs": signs, "tie order": _ties(grid.tie_order)}


def _ties(order: Any) -> Any:
    """All that a rank uses of a tie order."""
    return None if order is None else order[0] > order[1:]


def _equal(a: Any, b: Any, skipped: tuple[str, ...] = ()) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        keys = (key for key in a if key not in skipped)
        return a.keys() == b.keys() and all(_equal(a[key], b[key], skipped) for key in keys)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(_equal(x, y, skipped) for x, y in zip(a, b, strict=True))
    return a is b or bool(np.array_equal(a, b))
