"""Find the separator, the header and the first data row of a text table."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# Stricter than float(), which also takes "1_0", "nan" and the digits of other scripts.
NUMBER = re.compile(r"[-+]?(\d+([.,]\d+|\.)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_DATE_OR_TYPO = re.compile(r"[-+.]?\d[-+.,:/_\dTZ ]*")
_MISSING = re.compile(r"[-+]?(nan|inf|infinity)|n/?a|null|none|#\S+|[-?.]*", re.IGNORECASE)
_SEPARATORS = "\t;, "  # by precedence; a space stands for any run of blanks
_SAMPLE = 9  # rows, taken from the end of the file, where no title can be

Row = tuple[int, list[str]]  # line number, cells


class Layout(NamedTuple):
    separator: str
    header: list[str]  # one entry a column, "" where it has no name
    required: int  # cells that each row must have
    start: int  # lines before the data


class RowError(ValueError):
    """A fault in one row. The caller knows what the file calls that row."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


def rows(lines: list[str], separator: str, start: int = 0) -> Iterator[Row]:
    """Split the lines from index `start` on, leaving out wholly empty rows."""
    source: Iterable[str] = lines[start:]
    if separator == " ":
        source = (line.replace("\t", " ").strip() + "\n" for line in source)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} has a stray quote or an overlong cell ({error})") from None


def find_layout(lines: list[str], separators: str = _SEPARATORS) -> Layout:
    """Work out the layout. A row that may be data is data: it then fails by its line number."""
    separator, numeric, model = _sample(lines, separators)
    above: list[Row] = []  # the rows before the first one with numbers in all the usual columns
    for line, cells in rows(lines, separator):
        cells = [cell.strip() for cell in cells]
        if numeric <= _numeric(cells):
            break
        if separator == " " and cells[0] == "Data:":  # NIST: the title ends at the last of these
            above, cells = [], cells[1:]
        above.append((line, cells))
    first = line

    def holds_values(cells: list[str]) -> bool:
        if _numeric(cells) or any(map(_DATE_OR_TYPO.fullmatch, cells)):
            return True
        used = [cell for index, cell in enumerate(cells) if index in numeric]
        return any(used) and all(map(_MISSING.fullmatch, used))  # one "Na" among words is a name

    width = _filled(model)
    header: Row | None = None
    new_block, previous = True, 0
    for line, cells in above:
        new_block, previous = new_block or line > previous + 1, line
        if len(cells) > 1 and NUMBER.fullmatch(cells[0]):
            break  # the data have begun, whatever follows
        if holds_values(cells):
            continue
        names = _names(cells, lines[line - 1], separator, width)
        # Only the first column may lack a name, as an index does. Of several such rows with no
        # empty one between them, all but the first may be data.
        if new_block and width <= _filled(names) <= len(model) and all(names[1:width]):
            header, new_block = (line, names), False

    # Without a header, a row with values is never a title.
    start = next((line for line, cells in above if holds_values(cells)), first)
    if not header and above and start == first and separator != " ":
        # Words that do not fit the data may be its header, over rows that are split wrongly.
        line, cells = above[-1]
        if not cells[0].startswith("#") and (line == first - 1 or _filled(cells) > 1):
            header = (line, _names(cells, lines[line - 1], separator, width))
    if not header:
        _refuse_numbered_header(next(rows(lines, separator, start - 1)), model)
        return Layout(separator, [""] * len(model), width, start - 1)
    start = next((line for line, _ in above if line > header[0]), first)
    if start > header[0] + 1:  # across an empty row, the header may be a title
        _refuse_numbered_header(next(rows(lines, separator, start - 1)), model)
    return Layout(separator, header[1], _filled(header[1]), start - 1)


def _refuse_numbered_header(row: Row, model: list[str]) -> None:
    """Refuse a first row like time,450,500, which may as well be data with a bad cell."""
    line, cells = row[0], [cell.strip() for cell in row[1]]
    if _filled(cells) != _filled(model) or not any(map(_is_value, cells)):
        return
    for index, (cell, below) in enumerate(zip(cells, model, strict=False)):
        word = any(map(str.isalpha, cell)) and not (_is_value(cell) or _MISSING.fullmatch(cell))
        if (word or (index == 0 and not cell)) and _is_value(below.strip()):
            raise RowError(
                line,
                f"has {cell[:60]!r} beside numbers, so it may be a header or data; "
                "start each column name with a letter, or correct the cell",
            )


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or _DATE_OR_TYPO.fullmatch(cell.rstrip("APM")))


def _sample(lines: list[str], separators: str) -> tuple[str, frozenset[int], list[str]]:
    """Return the separator, the numeric columns and a typical row, by vote of the last rows."""
    votes = []
    for line in reversed(lines):
        if vote := _split_line(line, separators):
            votes.append(vote)
        if len(votes) == _SAMPLE:
            break
    if not votes:
        raise ValueError("the file has no rows of numbers")
    shapes = [(separator, _numeric(cells), len(cells)) for separator, cells in votes]
    shape = Counter(shapes).most_common(1)[0][0]
    return shape[0], shape[1], votes[shapes.index(shape)][1]


def _split_line(line: str, separators: str) -> tuple[str, list[str]] | None:
    """Split one line so as to give only numbers, or else some; None if it holds none."""
    splits = []
    for separator in separators:
        try:
            splits += [(separator, cells) for _, cells in rows([line], separator)]
        except ValueError:  # the quotes do not fit this separator
            continue
    splits = [split for split in splits if _numeric(split[1])]
    several = [split for split in splits if _filled(split[1]) > 1]
    pure = [split for split in several if len(_numeric(split[1])) == _filled(split[1])]
    return next(iter(pure + several + splits), None)


def _names(cells: list[str], line: str, separator: str, width: int) -> list[str]:
    if separator == " " and len(cells) > width:  # names with spaces, set apart by wider gaps
        spaced = re.split(r"\s{2,}|\t", line.strip().removeprefix("#").strip())
        if len(spaced) == width:
            return spaced
    if separator == " " and cells[:1] == ["#"]:  # as numpy.savetxt writes a header
        return cells[1:]
    return [" ".join(cell.removeprefix("# ").splitlines()) for cell in cells]


def _numeric(cells: list[str]) -> frozenset[int]:
    return frozenset(index for index, cell in enumerate(cells) if NUMBER.fullmatch(cell.strip()))


def _filled(cells: list[str]) -> int:
    """Count the cells up to the last one that is not empty."""
    return max((index for index, cell in enumerate(cells, 1) if cell.strip()), default=0)
