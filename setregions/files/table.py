"""Read columns of numbers from a text table."""

import io
import math
import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from setregions.files.layout import NUMBER, find_layout, rows

MAX_BYTES = 10**9
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    """Cells stay text until their column is asked for, so unused columns may hold anything."""

    path: Path
    names: tuple[str, ...]
    _lines: list[int] = field(repr=False)  # the file's line number of each row
    _columns: list[list[str]] = field(repr=False)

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
        cells = self._columns[index]
        has_points = any("." in cell for cell in cells)
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = self._number(cell.strip(), has_points)
            except ValueError as error:
                place = f"line {self._lines[row]}, column {self.names[index]!r}"
                raise ValueError(f"{self.path}: {place}: {error}") from None
        return values

    __getitem__ = column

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
        commas = (cell.strip() for cells in self._columns for cell in cells if "," in cell)
        return any(NUMBER.fullmatch(c) and not _MAYBE_THOUSANDS.fullmatch(c) for c in commas)


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read a text table. Bad input raises ValueError with a one-line message."""
    path = Path(path)
    try:
        return _parse(path, _read_lines(path))
    except OSError as error:
        raise ValueError(f"{path}: cannot read the file ({error.strerror})") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _read_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError("the file is larger than the limit of 1 GB")
    not_text = "not a UTF-8 text file (.xlsx, .mat and .npz are not read); save it as UTF-8 CSV"
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(not_text) from None
    if "\0" in text:
        raise ValueError(not_text)
    if not text.strip():
        raise ValueError("the file is empty")
    # CR CR LF is one line end; universal newlines would count two.
    return io.StringIO(text.replace("\r\r\n", "\n"), newline=None).readlines()


def _parse(path: Path, lines: list[str]) -> Table:
    separator, header, required, start = find_layout(lines)
    width = len(header)
    numbers: list[int] = []
    flat: list[str] = []  # a list for each row would keep the garbage collector busy
    for line, cells in rows(lines, separator, start):
        if len(cells) != width:
            if len(cells) < required or "".join(cells[width:]).strip():
                model = f"the header {header}" if any(header) else "a typical row"
                raise ValueError(
                    f"line {line} has {len(cells)} cell(s), but {model} has {width}: "
                    f"{lines[line - 1].strip()[:60]!r}"
                )
            cells = (cells + [""] * width)[:width]
        # Two lone quotes, such as ditto marks, make one cell of the rows between them.
        if '"' in lines[line - 1] and any(
            "\n" in cell and cell.count(separator) >= width - 1 for cell in cells
        ):
            raise ValueError(f"line {line} opens a quote that takes in the next row")
        numbers.append(line)
        flat += cells
    columns = [flat[index::width] for index in range(width)]
    while len(columns) > required and not "".join(columns[-1]).strip():
        columns.pop()  # left by a separator at the end of each line
    names = tuple(name or f"column {i}" for i, name in enumerate(header[: len(columns)], 1))
    return Table(path, names, numbers, columns)
