"""Read columns of numbers from a text table, a spreadsheet or a file of arrays."""

import io
import math
import os
import re
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from setregions.arithmetic.processor import proof
from setregions.files.arrays import SUFFIXES, Array, as_columns, read_arrays
from setregions.files.layout import NUMBER, Layout, Row, RowError, find_layout, rows
from setregions.files.limits import reading
from setregions.files.sheet import read_sheet
from setregions.files.times import even_step, step_of_texts

_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# Of these characters, float() takes just what NUMBER does.
_PLAIN = re.compile(r"[-+.0-9eE \t\0]*")
_CELLS_AT_ONCE = 1 << 15
# A column of text is a list of packs: cells joined by a NUL, which no cell can hold. A string for
# each cell would take four times the memory.
_JOINT = "\0"


@dataclass(frozen=True)
class Table:
    """The columns of a file. Made by `read_table`; `table[column]` is `table.column(column)`.

    Cells are checked when their column is asked for, so unused columns may hold anything.

    Attributes
    ----------
    path, names : the file, and the name of each column.
    """

    path: Path
    names: tuple[str, ...]
    _unit: str = field(repr=False)  # what the file calls a row
    _lines: Sequence[int] = field(repr=False)  # the file's number for each row
    _columns: Sequence[list[str] | Array] = field(repr=False)

    def find(self, column: str | int) -> int:
        """Return the index, from 0, of a column given by its name or its number from 1."""
        text = str(column).strip()
        if isinstance(column, str):
            found = [i for i, name in enumerate(self.names) if name == column] or [
                i for i, name in enumerate(self.names) if name.casefold() == text.casefold()
            ]
            if len(found) > 1:
                numbers = " and ".join(str(i + 1) for i in found)
                raise ValueError(
                    f"{self.path}: {column!r} matches columns {numbers}; give the column's number"
                )
            if found:
                return found[0]
        if text.isdecimal() and 1 <= int(text) <= len(self.names):
            return int(text) - 1
        listed = ", ".join(f"{i} {name!r}" for i, name in enumerate(self.names, 1))
        raise ValueError(f"{self.path}: no column {column!r}; the columns are {listed}")

    def column(self, column: str | int) -> NDArray[np.float64]:
        """Return a column's numbers, each the double nearest to its text."""
        index = self.find(column)
        stored = self._columns[index]
        if isinstance(stored, np.ndarray) and stored.dtype.kind in "biuf" and stored.ndim == 1:
            numbers = stored.astype(np.float64)
            if (bad := np.flatnonzero(~np.isfinite(numbers))).size:
                raise self._error(int(bad[0]), index, f"'{stored[bad[0]]}' is not a finite number")
            return numbers
        if isinstance(stored, list) and all(map(_PLAIN.fullmatch, stored)):
            with suppress(ValueError):  # the loop below names the cell
                numbers = np.concatenate([np.array(x.split(_JOINT), np.float64) for x in stored])
                if np.isfinite(numbers).all() and not self._decimal_commas:
                    return numbers
        cells = list(self._texts(index))
        has_points = any("." in cell for cell in cells)
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = self._number(cell, has_points)
            except ValueError as error:
                raise self._error(row, index, error) from None
        return values

    __getitem__ = column

    def sample_time(self, column: str | int) -> float:
        """Return the mean step of a time column: in seconds for dates and clock times.

        Jitter is accepted. A gap, a repeat or a step backward raises ValueError.
        """
        index = self.find(column)
        try:
            if NUMBER.fullmatch(next(self._texts(index))):
                return even_step(np.diff(self.column(column)))
            return step_of_texts(list(self._texts(index)))
        except RowError as error:
            raise self._error(error.row, index, error) from None

    def _texts(self, index: int) -> Iterator[str]:
        stored = self._columns[index]
        cells = _unpacked(stored) if isinstance(stored, list) else map(str, stored)
        return map(str.strip, cells)

    def _error(self, row: int, index: int, cause: object) -> ValueError:
        place = f"{self._unit} {self._lines[row]}, column {self.names[index]!r}"
        return ValueError(f"{self.path}: {place}: {cause}")

    def _number(self, text: str, has_points: bool) -> float:
        if not text:
            raise ValueError("the cell is empty")
        if not NUMBER.fullmatch(text) or math.isinf(value := float(text.replace(",", "."))):
            raise ValueError(f"{text[:60]!r} is not a finite number")
        if "," in text and has_points:
            raise ValueError(f"{text!r} has a comma, but other cells of the column have a point")
        if _MAYBE_THOUSANDS.fullmatch(text) and ("," in text) != self._decimal_commas:
            whole, decimal = re.sub("[.,]", "", text), text.replace(",", ".")
            raise ValueError(
                f"{text!r} may mean {whole} or {decimal}; "
                "save the file with decimal points throughout and no thousands separators"
            )
        return value

    @cached_property
    def _decimal_commas(self) -> bool:
        """Whether some cell, such as 0,5, can only have a decimal comma."""
        packs = [x for packs in self._columns if isinstance(packs, list) for x in packs if "," in x]
        commas = (cell.strip() for cell in _unpacked(packs) if "," in cell)
        return any(NUMBER.fullmatch(c) and not _MAYBE_THOUSANDS.fullmatch(c) for c in commas)


def _unpacked(packs: list[str]) -> Iterator[str]:
    return (cell for pack in packs for cell in pack.split(_JOINT))


@proof
def read_table(path: str | os.PathLike[str]) -> Table:
    """Read a text, .xlsx, .mat, .npz or .npy file. Bad input raises a one-line ValueError."""
    path = Path(path)
    with reading(path):
        if path.suffix.lower() in SUFFIXES:
            header, columns = zip(*as_columns(read_arrays(path)), strict=True)
            return Table(path, _named(header), "row", range(1, len(columns[0]) + 1), columns)
        unit = "line"
        try:
            if path.suffix.lower() in (".xlsx", ".xlsm"):
                sheet, lines = read_sheet(path)
                unit = f"sheet {sheet!r}, row"
                return _parse(path, unit, lines, find_layout(lines, "\t"))
            lines = _read_lines(path)
            return _parse(path, unit, lines, find_layout(lines))
        except RowError as error:
            raise ValueError(f"{unit} {error.row} {error}") from None


def _read_lines(path: Path) -> list[str]:
    not_text = "not a UTF-8 text file, nor named .xlsx, .mat, .npz or .npy; save it as UTF-8 CSV"
    # CR CR LF is one line end; universal newlines would count two.
    content = path.read_bytes().replace(b"\r\r\n", b"\n")
    if b"\0" in content:
        raise ValueError(not_text)
    try:
        lines = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").readlines()
    except UnicodeDecodeError:
        raise ValueError(not_text) from None
    if not any(map(str.strip, lines)):
        raise ValueError("the file is empty")
    return lines


def _parse(path: Path, unit: str, lines: list[str], layout: Layout) -> Table:
    width, numbers = len(layout.header), array("q")
    columns: list[list[str]] = [[] for _ in range(width)]
    checked = _checked_rows(lines, layout)
    while True:
        flat: list[str] = []  # a list for each row would keep the garbage collector busy
        for line, cells in islice(checked, 1 + _CELLS_AT_ONCE // width):
            numbers.append(line)
            flat += cells
        if not flat:
            break
        for index, packs in enumerate(columns):
            packs.append(_JOINT.join(flat[index::width]))
    while len(columns) > layout.required and not any(map(str.strip, _unpacked(columns[-1]))):
        columns.pop()  # left by a separator at the end of each line
    return Table(path, _named(layout.header[: len(columns)]), unit, numbers, columns)


def _checked_rows(lines: list[str], layout: Layout) -> Iterator[Row]:
    """The rows of data, each with a cell for every column."""
    separator, header, required, start = layout
    width = len(header)
    for line, cells in rows(lines, separator, start):
        if len(cells) != width:
            if len(cells) < required or "".join(cells[width:]).strip():
                model = f"the header {header}" if any(header) else "a typical row"
                raise RowError(
                    line,
                    f"has {len(cells)} cell(s), but {model} has {width}: "
                    f"{lines[line - 1].strip()[:60]!r}",
                )
            cells = (cells + [""] * width)[:width]
        # Two lone quotes, such as ditto marks, make one cell of the rows between them.
        if '"' in lines[line - 1] and any(
            "\n" in cell and cell.count(separator) >= width - 1 for cell in cells
        ):
            raise RowError(line, "opens a quote that takes in the next row")
        yield line, cells


def _named(header: Sequence[str]) -> tuple[str, ...]:
    return tuple(name or f"column {i}" for i, name in enumerate(header, 1))
