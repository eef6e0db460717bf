"""Models of Z on boxes, each from the largest cell about it that is accurate enough.

The choice depends on the box alone, and a cell's sums on the cell alone. So keeping them for later
boxes changes no result.
"""

import math
import threading
import uuid
from collections.abc import Hashable
from typing import Any

import cachetools
import numpy as np

from setregions.arithmetic.monomials import Monomials
from setregions.enclosures.taylor.cell_moments import CellMoments, Sums
from setregions.enclosures.taylor.expansion import Expansion
from setregions.enclosures.taylor.projection import VARIATION
from setregions.enclosures.taylor.statistics import Models, Places
from setregions.runtime.arrays import Bools, Floats, Ints
from setregions.runtime.work import count_shared

Cell = tuple[tuple[float, float], ...]
"""A centre and a half-width for each axis."""
_WIDEST, _NARROWEST = 8.0, 2.0**-6  # the first cells, and the last that must be accurate
# A cell takes boxes that stick out by the first share. Its models hold up to the second, which
# leaves room for the rounding of that test.
_TAKES, _HOLDS = 1.0 + 2.0**-8, 1.0 + 2.0**-7
# The error that a cell may have for boxes of this half-width or more. It falls with their cube.
_MOST_ERROR, _WIDE = 0.2, 0.9
_REFERENCE_SHARE = 0.3  # of that error for Z_0, whose cells cost one row only
_NEAR, _LENIENCE = 3.9, 0.7  # beyond this distance from the origin, each unit allows so much more
_SURVEY_SECONDS = 2e-3
_KEPT_BYTES, _ENTRY_BYTES = 1.5e8, 1000

_kept: Any = cachetools.LRUCache(_KEPT_BYTES, lambda x: _ENTRY_BYTES + np.asarray(x[0]).nbytes)
_lock = threading.Lock()


class CellTree:
    def __init__(self, moments: CellMoments, terms: Monomials) -> None:
        self.moments, self._terms, self._name = moments, terms, uuid.uuid4().int
        # Z_0 bends more than the others, so a box keeps one degree more of its moments.
        self._own, self._reference = (
            Expansion(moments.terms, moments.rounding, terms, degree) for degree in (2, 3)
        )
        self.seconds = self._own.seconds

    def models(
        self, centres: Floats, half: Floats, boxes: Ints, rows: Ints, enough: Floats
    ) -> Models:
        """For pairs of a box and a row of signs. Boxes that are too wide get no perturbed ones."""
        axes = self.moments.axes
        allowed = _MOST_ERROR * np.minimum(half.mean(axis=1) / _WIDE, 1.0) ** 3
        allowed *= 1.0 if rows.any() else _REFERENCE_SHARE
        surveys, numbers = self._choose(centres[:, axes], half[:, axes], allowed)
        count_shared({(self._name, x): _SURVEY_SECONDS + self.moments.seconds for x in surveys})
        errors, worst = (np.array(x)[numbers] for x in zip(*surveys.values(), strict=True))
        is_wide, changes = errors > allowed, half.copy()
        changes[is_wide, np.take(axes, worst[is_wide])] *= 8.0
        models = Models.unknown(len(rows), self._terms)._replace(changes=changes[boxes])
        is_put_off = is_wide & (half[:, axes].max(axis=1) > _NARROWEST)
        (own,) = np.nonzero(~is_put_off[boxes] | (rows == 0))
        if len(own):
            places = Places(rows[own], boxes[own], centres, half)
            found = self._expand([*surveys], numbers, places, enough[own])
            models.quadratics[own], models.bounds[own] = found
        models.bounds[:, VARIATION] = is_wide[boxes]
        return models

    def _choose(
        self, centres: Floats, half: Floats, allowed: Floats
    ) -> tuple[dict[Cell, tuple[float, int]], Ints]:
        """The cells on the way to the boxes, with their surveys; and each box's among them."""
        surveys, numbers = dict[Cell, tuple[float, int]](), np.empty(len(half), int)
        widest, left, stack = _widest_about(centres, half), np.arange(len(half)), []
        while len(left):
            is_same = (widest[left] == widest[left[0]]).all(axis=(1, 2))
            stack.append((tuple(map(tuple, widest[left[0]].tolist())), left[is_same]))
            left = left[~is_same]
        places: dict[Cell, int] = {}
        while stack:
            cell, own = stack.pop()
            error, axis = surveys[cell] = self._survey(cell)
            numbers[own] = places.setdefault(cell, len(places))
            own, (middle, radius) = own[error > allowed[own]], cell[axis]
            for side in -0.5, 0.5:
                part = middle + side * radius, 0.5 * radius
                is_within = _takes(*part, centres[own, axis], half[own, axis])
                if is_within.any():
                    stack.append(((*cell[:axis], part, *cell[axis + 1 :]), own[is_within]))
                    own = own[~is_within]
        return surveys, numbers

    def _survey(self, cell: Cell) -> tuple[float, int]:
        with _lock:
            found: tuple[float, int] | None = _kept.get((self._name, cell))
        if found is None:
            error, axis = self.moments.survey(*np.transpose(cell))
            distance = math.hypot(*(max(abs(middle) - radius, 0.0) for middle, radius in cell))
            found = error / (1.0 + _LENIENCE * max(distance - _NEAR, 0.0)), axis
            with _lock:
                _kept[self._name, cell] = found
        return found

    def _expand(
        self, cells: list[Cell], numbers: Ints, places: Places, enough: Floats
    ) -> tuple[Floats, Floats]:
        """Box k is in cells[numbers[k]], and the members of `places` are rows of signs."""
        (rows, boxes, centres, half), axes = places, self.moments.axes
        size = int(rows.max()) + 1
        codes = numbers[boxes] * size + rows
        wanted, members = np.unique(codes, return_inverse=True)
        used, firsts = np.unique(wanted // size, return_index=True)
        each = zip(used.tolist(), np.split(wanted % size, firsts[1:]), strict=True)
        found = [x for k, own in each for x in self._sums(cells[k], own.tolist())]
        origins, units = np.zeros(half.shape), np.full(half.shape, self.moments.unit)
        origins[:, axes], radii = np.transpose(cells, (2, 0, 1))[:, numbers]
        units[:, axes] = radii * _HOLDS
        centres, half = (centres - origins) / units, half / units
        growth = 1.0 + np.delete(np.abs(centres) + half, axes, axis=1).sum(axis=1)
        sums = Sums._make(map(np.array, zip(*found, strict=True)))
        expansion = self._own if rows.any() else self._reference
        return expansion.models(sums, Places(members, boxes, centres, half), growth, enough)

    def _sums(self, cell: Cell, rows: list[int]) -> list[Sums]:
        """Those of each row. Row 0 is built alone, as a formula may then take a shorter way."""
        work: dict[Hashable, float] = {(self._name, cell, x): self.moments.seconds for x in rows}
        count_shared(work)
        with _lock:
            found = {row: _kept.get((self._name, cell, row)) for row in rows}
        missing, step = [x for x in rows if x and found[x] is None], self.moments.batch
        batches = [missing[k : k + step] for k in range(0, len(missing), step)]
        for batch in [[0]] * (found.get(0, ()) is None) + batches:
            centre, half = np.transpose(cell)
            built, _ = self.moments.build(centre, half * _HOLDS, batch)
            with _lock:
                for k, row in enumerate(batch):
                    found[row] = _kept[self._name, cell, row] = Sums._make(
                        x[k].copy() for x in built
                    )
        return [found[row] for row in rows]


def _takes(middle: Floats | float, radius: float, centres: Floats, half: Floats) -> Bools:
    return np.abs(centres - middle) + half <= _TAKES * radius


def _widest_about(centres: Floats, half: Floats) -> Floats:
    """[box, axis, centre or half-width]."""
    found, radius = np.zeros((*half.shape, 2)), _WIDEST
    while not found[..., 1].all():
        for middles in 0.0 * centres, (centres // (2.0 * radius) * 2.0 + 1.0) * radius:
            is_new = (found[..., 1] == 0.0) & _takes(middles, radius, centres, half)
            found[is_new, 0], found[is_new, 1] = middles[is_new], radius
        radius *= 2.0
    return found
