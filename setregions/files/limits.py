"""Refuse files that are too large or cannot be read, with a one-line message."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MAX_BYTES = 10**9


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            "the contents are larger than the limit of 1 GB; keep only the rows and columns "
            "that you need, or pass arrays in Python"
        )


def check_archive(path: Path) -> None:
    """Check the sizes in a zip directory; zipfile never unpacks more than they state."""
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Check the file's size, and put its name before any error."""
    try:
        check_size(path.stat().st_size)
        yield
    except OSError as error:
        raise ValueError(f"{path}: cannot read the file ({error.strerror})") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Make a ValueError of the many errors that libraries raise on a damaged file."""
    try:
        yield
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise ValueError(f"cannot read it as {path.suffix} ({cause})") from None
