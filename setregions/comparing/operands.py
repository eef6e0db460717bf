"""What may be compared: regions, pavings and constraints."""

from typing import Any

from setregions.methods.constraints import Constraints, ConstraintSet
from setregions.methods.region import Region
from setregions.paving.result import Paving

Operand = Region | Paving | Constraints


def as_region(given: Any, box: Any) -> Region:
    """The region behind an operand. Constraints need the box."""
    if isinstance(given, Constraints):
        return given.within(box)
    region = given.region if isinstance(given, Paving) else given
    if not isinstance(region, Region):
        raise ValueError(f"only regions and pavings can be compared; got {given!r:.60}")
    return region


def shared_names(regions: list[Region]) -> list[str]:
    """The parameters, which must be the same in all. Constraints need only as many."""
    named = [x for x in regions if not isinstance(x, ConstraintSet)]
    names = (named or regions)[0].names
    for region in regions:
        if len(region.names) != len(names) or (region in named and region.names != names):
            raise ValueError(f"the regions' parameters differ: {names} and {region.names}")
    return names
