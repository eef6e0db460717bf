"""The commands and their options. Heavy imports wait until a command runs."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import setregions

_METHODS = [
    "sps",
    "spcr",
    "lscr",
    "ivsps",
    "lad",
    "robust",
    "robust-lad",
    "oracle",
    "oracle-lad",
    "permutation",
    "ellipsoid",
]
_FILE = click.Path(path_type=Path)
_SAVED = click.argument("file", type=_FILE)

_DATA = [
    click.argument("file", type=_FILE),
    click.option("--y", required=True, metavar="COL", help="The output column."),
    click.option("--x", multiple=True, metavar="COL", help="A regressor column; repeat for more."),
    click.option("--u", multiple=True, metavar="COL", help="An input column; repeat for more."),
    click.option("--na", type=int, help="Lagged outputs, for an ARX model.  [default: 0]"),
    click.option("--nb", type=int, multiple=True, help="Coefficients of each input.  [default: 1]"),
    click.option("--nk", type=int, multiple=True, help="Delay of each input.  [default: 1]"),
    click.option("--nc", type=int, help="Lagged noise terms: ARMAX, or Box-Jenkins."),
    click.option("--nd", type=int, help="Poles of the noise: Box-Jenkins."),
    click.option("--nf", type=int, help="Poles from the input: output error, or Box-Jenkins."),
    click.option("--dt", type=float, help="The sample time."),
    click.option("--time", metavar="COL", help="A column of times, which gives the sample time."),
    click.option("--no-offset", is_flag=True, help="Leave out the constant term."),
    click.option("--differenced", is_flag=True, help="Use differences of pairs of samples."),
]
_TEST = [
    click.option(
        "--method",
        type=click.Choice(_METHODS, case_sensitive=False),
        default="sps",
        metavar="NAME",
        help=", ".join(_METHODS) + ".",
    ),
    click.option("--confidence", type=float, default=0.95, help="The level, between 0 and 1."),
    click.option("--m", type=int, help="The number of sums.  [default: from 100]"),
    click.option("--seed", type=int, help="Seed of the random signs.  [default: a fresh one]"),
    click.option("--signs", type=_FILE, help="An m × n matrix of ±1, instead of random signs."),
    click.option("--tie-order", type=_FILE, help="The permutation that settles ties."),
]
_VARIANTS = [
    click.option("--asymmetry", type=float, help="robust, robust-lad: a bound on the asymmetry."),
    click.option("--deviation", type=float, help="oracle, oracle-lad: the known asymmetry."),
    click.option("--block", type=int, help="sps: one sign for each run of this many samples."),
    click.option("--ridge", type=float, help="sps: the weight of a ridge penalty."),
    click.option(
        "--perturb", type=click.Choice(["noise", "input"]), help="sps: whose signs to flip."
    ),
    click.option("--k", type=int, help="spcr, lscr: error correlations, from lag 1."),
    click.option("--l", type=int, help="spcr, lscr: input correlations, from lag 0."),
    click.option("--higher-order", multiple=True, help='spcr, lscr: such as "v[t-1]*u[t]".'),
    click.option("--instrument", multiple=True, metavar="COL", help="ivsps: an instrument column."),
]
_SCOPE = [
    click.option(
        "--box",
        type=(str, float, float),
        multiple=True,
        metavar="NAME LOW HIGH",
        help="Limit a parameter; repeat for more.",
    ),
]
_REGION = [*_DATA, *_TEST, *_VARIANTS, *_SCOPE]
_SEARCH = [
    click.option("--gap", type=float, help="Share of the volume that may stay undetermined."),
    click.option("--time-limit", type=float, metavar="SECONDS", help="Stop early, still valid."),
    click.option("--memory-limit", type=float, metavar="MB", help="The same, for memory."),
]
_PATIENCE = [
    click.option(
        "--patience", type=float, default=1.0, help="Scale the work on proving it bounded."
    ),
]
_OUTPUT = [
    click.option("--plot", type=_FILE, help="Write a figure: .png, .pdf or .svg."),
    click.option("--report", type=_FILE, help="Write one self-contained page: .html."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object."),
]
_OUTLINE = [
    click.option("--outline", type=_FILE, help="Write the first two parameters': .geojson, .csv.")
]
_SAVE = [click.option("--save", type=_FILE, help="Write the paving, with its data: .npz.")]


def _with(*groups: list[Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for option in reversed([option for group in groups for option in group]):
            command = option(command)
        return command

    return decorate


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(setregions.__version__)
def commands() -> None:
    """Guaranteed inner and outer approximations of finite-sample confidence regions."""


@commands.command()
@_with(_OUTPUT, _SAVE)
def demo(**output: Any) -> None:
    """Certify the region of a simulated system."""
    from setregions.cli import demo

    demo.run(_output(output))


@commands.command()
@_with(_REGION, _SEARCH, _PATIENCE, _OUTPUT, _OUTLINE, _SAVE)
def pave(**options: Any) -> None:
    """Certify the region of a model fitted to FILE.

    A column is given by its name, or by its number from 1. An offset is added as the last
    parameter unless --no-offset is given. Ctrl-C stops early, with a valid result.
    """
    output, request = _output(options), _request(options)
    output.deliver(request.pave())


@commands.command()
@_with(_REGION, _OUTPUT, _OUTLINE)
@click.option("--tol", type=float, default=1e-6, help="Share of each width that may be slack.")
def bounds(tol: float, **options: Any) -> None:
    """Guaranteed limits of each parameter of a model fitted to FILE, in any dimension."""
    output, request = _output(options), _request(options)
    region = request.region()
    output.deliver_bounds(region, region.bounds(tol=tol, box=request.limits(region.names)))


@commands.command()
@_with(_REGION, _OUTPUT)
@click.option("--input", "chosen", metavar="COL", help="The input to use, if there are several.")
@click.option("--export", type=_FILE, help="Write the bounds and the envelope: .json or .mat.")
def control(chosen: str | None, **options: Any) -> None:
    """The frequency envelope, DC gain, poles and stability of the plants that FILE allows."""
    output, request = _output(options), _request(options)
    output.deliver_plants(request.plants(chosen))


@commands.command()
@_with(_REGION, _SEARCH, _PATIENCE, _OUTPUT)
@click.option("--grid", type=_FILE, required=True, help="A table of points and their verdicts.")
@click.option("--inside", metavar="COL", help="The grid's 0/1 column.  [default: inside, or last]")
def compare(inside: str | None, **options: Any) -> None:
    """Check a grid result against the certified region of a model fitted to FILE.

    Give the grid's own --signs: with other signs, two regions differ by chance.
    """
    output, grid = _output(options), options.pop("grid")
    output.deliver_comparison(_request(options).compare(grid, inside))


@commands.command()
@_with([_SAVED], _OUTPUT, _OUTLINE)
def show(**options: Any) -> None:
    """Summarise the paving saved in FILE."""
    _output(options).deliver(setregions.load(options["file"]))


@commands.command()
@_with([_SAVED], _SEARCH, _OUTPUT, _OUTLINE)
@click.option("--save", type=_FILE, help="Write the result here.  [default: back to FILE]")
def refine(
    gap: float | None, time_limit: float | None, memory_limit: float | None, **options: Any
) -> None:
    """Continue the paving saved in FILE: to --gap, or else to a quarter of its own gap."""
    file = options["file"]
    if options["save"] and options["save"].resolve() == file.resolve():
        options["save"] = None
    output, paving = _output(options), setregions.load(file)
    output.save = output.save or file
    target = 0.25 * paving.gap if gap is None and paving.gap > 0.0 else gap
    memory = None if memory_limit is None else 1e6 * memory_limit
    output.deliver(paving.refine(target, time_limit=time_limit, memory_limit=memory, progress=True))


def _output(options: dict[str, Any]) -> Any:
    """Takes its own options out of `options`."""
    from setregions.cli.output import Output

    files = {name: options.pop(name) for name in Output.__dataclass_fields__ if name in options}
    return Output(**files, sources=tuple(x for x in options.values() if isinstance(x, Path)))


def _request(options: dict[str, Any]) -> Any:
    from setregions.cli.request import Request

    return Request.from_options(options)


def main() -> None:
    """Run a command. Bad input is one line on standard error, and exit status 2."""
    try:
        commands.main(prog_name="setregions", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.Abort:
        sys.exit(130)
    except (click.ClickException, ValueError, OSError) as error:
        message = error.format_message() if isinstance(error, click.ClickException) else str(error)
        click.echo(f"setregions: {' '.join(message.split())}", err=True)
        sys.exit(2)
