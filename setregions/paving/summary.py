"""Results in words. Printed bounds are rounded outward, so they are bounds too."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import TYPE_CHECKING

import numpy as np

from setregions.arithmetic.arrays import Floats
from setregions.paving.display import Summary
from setregions.paving.pavable import Pavable

if TYPE_CHECKING:
    from setregions.paving.bounds import Bounds
    from setregions.paving.result import Paving

STATES = {
    "bounded": "The region is bounded, but may reach past the box.",
    "unbounded": "The region is unbounded.",
    "unknown": "The region could not be proven bounded.",
}
_STOPS = {
    "converged": "converged",
    "time": "stopped at the time limit",
    "memory": "stopped at the memory limit",
    "interrupted": "interrupted",
}


def level(region: Pavable) -> str:
    """Such as "95% SPS region", unless the data contradict the assumption behind that level."""
    if math.isnan(region.confidence):
        return f"{region.method} set"
    percent, name = f"{100 * region.confidence:.6g}%", region.method.removesuffix("Region")
    if region.check is None or region.check.passed:
        return f"{percent} {name} region"
    return f"{name} region, {percent} level not established"


def describe_region(region: Pavable) -> Summary:
    """The level, the estimate and the guarantee."""
    rows = [[_number(x, 6)] for x in region.estimate]
    return _page(region, ["estimate"], rows, remarks(region))


def describe_paving(paving: "Paving") -> Summary:
    """The same, with the bounds and what is proven about them."""
    region = paving.region
    rows = [
        [_number(x, _digits(low, high)), *outward(low, high)]
        for x, (low, high) in zip(region.estimate, paving.bounds.tolist(), strict=True)
    ]
    low, high = outward(*paving.volume, extra=0)
    stop = _STOPS.get(paving.status, region.if_stuck)
    facts = [f"Volume {low} to {high}, gap {paving.gap:.2g}; {stop}."]
    first = int(np.isnan(region.estimate).all())
    titles = ["estimate", "lower", "upper"][first:]
    return _page(region, titles, [row[first:] for row in rows], facts + findings(paving))


def findings(paving: "Paving") -> list[str]:
    """What is proven about the region as a whole."""
    return [*reach(paving), *remarks(paving.region)]


def remarks(region: Pavable) -> list[str]:
    """What a reader should know of the region besides."""
    exact = "The fit is exact, to rounding: with no noise, the region shrinks to the estimate."
    return [exact] if region.exact_fit else region.remarks


def reach(paving: "Paving") -> list[str]:
    """How much of the region a paving describes."""
    empty, boxed = paving.volume[1] == 0.0, not paving.windowed
    if paving.extent == "empty":
        return (
            [] if paving.region.exact_fit else [f"The region is empty: {paving.region.if_empty}."]
        )
    if paving.complete:
        return ["The region is proven bounded: every member lies within these limits."]
    state = STATES[paving.extent]
    given = paving.domain == paving.box
    limits = ", ".join(
        "{} {} to {}".format(name, *np.where(own, [f"{x:.15g}" for x in row], outward(*row)))
        for name, row, own in zip(paving.names, paving.domain.tolist(), given, strict=True)
    )
    place = (
        f"the box ({limits})"
        if boxed
        else f"a window around the estimate, which lies within {limits}"
    )
    claim = "No member lies in" if empty else "The limits and volume describe only its part in"
    edge = " Members come close to the window's edge." if paving.crowds_window() else ""
    if boxed and (paving.bounds == paving.box).any():
        edge = " It reaches the edge of the box, so these are not its own limits."
    return [f"Incomplete. {state} {claim} {place}.{edge}"]


def describe_bounds(bounds: "Bounds") -> Summary:
    """Limits, and how tight they are."""
    tightness = f"Members span all but {bounds.gap:.2g} of each width."
    notes = [tightness] * bool(np.isfinite(bounds.outer).any()) + bounds.notes
    return limits_table(bounds.title, bounds.names, bounds.outer, notes)


def limits_table(title: str, names: list[str], limits: Floats, notes: list[str]) -> Summary:
    rows = [outward(low, high) for low, high in limits.tolist()]
    return Summary(title, ["lower", "upper"], names, rows, notes)


def heading(region: Pavable) -> str:
    return f"{level(region)} ({region.setting})"


def labels(region: Pavable) -> list[str]:
    """Each parameter's name, with what it multiplies."""
    pairs = zip(region.names, region.terms, strict=True)
    return [name if name == term else f"{name}  ({term})" for name, term in pairs]


def assurance(region: Pavable) -> list[str]:
    """The guarantee, and what the check of its assumption found."""
    check = region.check
    if check is None:
        return [region.guarantee]
    if check.passed:
        return [region.guarantee, check.text]
    unmet = region.guarantee.replace("The level is", "The level would be")
    return [f"The level is not established. {check.text}", unmet]


def _page(region: Pavable, titles: list[str], rows: list[list[str]], notes: list[str]) -> Summary:
    return Summary(heading(region), titles, labels(region), rows, [*notes, *assurance(region)])


def _digits(low: float, high: float, extra: int = 3) -> int:
    """Enough significant digits to show the width of an interval."""
    if not 0.0 < high - low < math.inf:
        return 6
    lost = math.ceil(math.log10(max(abs(low), abs(high)) / (high - low)))
    return min(max(lost + extra + 1, 4), 17)


def outward(low: float, high: float, extra: int = 3) -> list[str]:
    """Limits as text, with `extra` digits beyond those that show their width."""
    digits = _digits(low, high, extra)
    return [_number(low, digits, ROUND_FLOOR), _number(high, digits, ROUND_CEILING)]


def _number(x: float, digits: int, rounding: str = ROUND_HALF_EVEN) -> str:
    if not math.isfinite(x):
        return "none" if math.isnan(x) else str(x)
    rounded = Context(digits, rounding).plus(Decimal(x))
    return format(rounded, "f" if -5 < rounded.adjusted() < 9 else "e")
