"""Turn a spreadsheet into tab-separated lines, so that the rules for text apply to it."""

import warnings
from collections.abc import Iterable
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from setregions.files.layout import NUMBER
from setregions.files.limits import check_archive, check_size, decoding


def read_sheet(path: Path) -> tuple[str, list[str]]:
    """Return the name of the first visible sheet that holds numbers, and a line for each row."""
    import openpyxl  # slow to import

    with path.open("rb") as file, decoding(path), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        check_archive(path)
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
            for sheet in book.worksheets:
                if sheet.sheet_state != "visible":
                    continue
                sheet.reset_dimensions()  # a wrong stored size would cut rows off
                rows = _texts(sheet.iter_rows(values_only=True))
                if any(NUMBER.fullmatch(cell) for row in rows for cell in row):
                    return sheet.title, _lines(rows)
    raise ValueError("no visible sheet holds numbers (a formula needs its saved result)")


def _texts(rows: Iterable[tuple[object, ...]]) -> list[list[str]]:
    texts: list[list[str]] = []
    width = 1
    for row in rows:
        cells = [_text(value) for value in row]
        while cells and not cells[-1]:
            cells.pop()
        texts.append(cells)
        width = max(width, len(row))
        check_size(8 * width * len(texts))  # empty cells take no room in the file
    return texts


def _text(value: object) -> str:
    if isinstance(value, timedelta) and value.days >= 0:
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    # The text of a float reads back as the same float.
    return "" if value is None else " ".join(str(value).split())


def _lines(rows: list[list[str]]) -> list[str]:
    """Join the cells, without the empty columns at the left."""
    width = max(map(len, rows))
    left = min(next(i for i, cell in enumerate(row) if cell) for row in rows if row)
    return [
        "\t".join(map(_quoted, row[left:] + [""] * (width - max(left, len(row))))) for row in rows
    ]


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if '"' in cell else cell
