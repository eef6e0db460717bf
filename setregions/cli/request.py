"""From options to a model, a region and a paving."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from setregions.arithmetic.arrays import Floats
from setregions.files.table import Table, read_table
from setregions.methods.region import Region
from setregions.methods.sps import SPS
from setregions.models.dynamic import FIR
from setregions.models.linear import LinearModel, LinearRegression
from setregions.paving.result import Paving


@dataclass
class Request:
    """The options of `setregions pave`."""

    file: Path
    y: str
    x: tuple[str, ...]
    u: tuple[str, ...]
    nb: tuple[int, ...]
    nk: tuple[int, ...]
    no_offset: bool
    method: str
    confidence: float
    m: int | None
    seed: int | None
    box: tuple[tuple[str, float, float], ...]
    gap: float | None
    time_limit: float | None
    memory_limit: float | None

    def pave(self) -> Paving:
        region = self._region(self._model(read_table(self.file)))
        return region.pave(
            self.gap,
            box=self._limits(region.names),
            time_limit=self.time_limit,
            memory_limit=None if self.memory_limit is None else 1e6 * self.memory_limit,
            progress=True,
        )

    def _region(self, model: LinearModel) -> Region:
        return SPS(model, self.confidence, m=self.m, rng=self.seed)

    def _model(self, table: Table) -> LinearModel:
        if bool(self.x) == bool(self.u):
            raise ValueError(
                "give either --x columns, for a regression, or --u columns, for inputs"
            )
        chosen = [table.find(column) for column in self.x or self.u]
        for index in chosen:
            if [table.find(self.y), *chosen].count(index) > 1:
                raise ValueError(f"the column {table.names[index]!r} is given more than once")
        y, names = table[self.y], [table.names[index] for index in chosen]
        columns = [table[index + 1] for index in chosen]
        if self.u:
            nb, nk = (
                orders if len(orders) > 1 else (*orders, 1)[0] for orders in (self.nb, self.nk)
            )
            return FIR(np.column_stack(columns), y, nb, nk, not self.no_offset, inputs=names)
        if self.nb or self.nk:
            raise ValueError("--nb and --nk describe inputs, so they go with --u, not with --x")
        if not self.no_offset:
            columns.append(np.ones(len(y)))
            names.append("(offset)" if "offset" in names else "offset")
        return LinearRegression(np.column_stack(columns), y, names)

    def _limits(self, names: list[str]) -> Floats | None:
        if not self.box:
            return None
        limits = np.tile([-np.inf, np.inf], (len(names), 1))
        folded = [name.casefold() for name in names]
        for name, low, high in self.box:
            if name not in names and folded.count(name.casefold()) != 1:
                raise ValueError(f"--box names {name!r}, but the parameters are {', '.join(names)}")
            index = names.index(name) if name in names else folded.index(name.casefold())
            if np.isfinite(limits[index]).any():
                raise ValueError(f"--box limits {name!r} more than once")
            limits[index] = low, high
        return limits
