"""Print every speed figure, beside its peer, as Markdown tables. Needs Linux."""

import contextlib
import importlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

SECTIONS = [
    "linear",
    "dynamic",
    "asymmetric",
    "signs",
    "general",
    "answers",
    "profiles",
    "quadrics",
    "separable",
    "plants",
    "directed",
    "tuning",
    "survey",
    "interfaces",
    "growth",
    "threads",
    "limits",
    "checks",
    "instruments",
    "identification",
    "tables",
    "startup",
    "cluster",
]
ON_ALL_CORES = {"threads", "limits", "cluster"}


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Some calls take no `workers`. Threads and processes that they start inherit this."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def print_cells(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_section(name: str) -> None:
    """A section has `rows()`, and may name the `COLUMNS` that it fills, and `HEADINGS`."""
    from benchmarks.timing import HEADINGS

    section = importlib.import_module(f"benchmarks.{name}")
    columns = getattr(section, "COLUMNS", HEADINGS)
    print(f"\n## `{name}`\n\n{section.__doc__.strip()}\n")
    print_cells((HEADINGS | getattr(section, "HEADINGS", {}))[column] for column in columns)
    print("|---" * len(columns) + "|")
    with threadpool_limits(1), contextlib.nullcontext() if name in ON_ALL_CORES else one_core():
        for row in section.rows():
            print_cells(getattr(row, column) for column in columns)


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also draw gap against time to this file, with the Codac runs of the section linear.",
)
def main(sections: tuple[str, ...], plot: Path | None) -> None:
    if plot is not None and not plot.parent.is_dir():
        raise click.BadParameter(f"there is no folder {plot.parent}", param_hint="--plot")
    for name in sections or SECTIONS:
        print_section(name)
    if plot is not None:
        from benchmarks.curves import draw

        with threadpool_limits(1), one_core():
            draw(plot)


main()
