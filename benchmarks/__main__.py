"""Print every speed figure, beside its peer and its target, from one run on one core."""

import importlib

import click
from threadpoolctl import threadpool_limits

SECTIONS = ["linear", "dynamic", "asymmetric", "general", "answers", "checks", "tables", "startup"]


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
def main(sections: tuple[str, ...]) -> None:
    for name in sections or SECTIONS:
        section = importlib.import_module(f"benchmarks.{name}")
        print(f"\n{section.__doc__}\n")
        print("| Work | setregions | Peer | Result | Target | Met |\n|---|---|---|---|---|---|")
        with threadpool_limits(1):
            for row in section.rows():
                print(row, flush=True)


main()
