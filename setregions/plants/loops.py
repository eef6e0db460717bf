"""Stability and sensitivity of a set of plants, alone or under feedback."""

import numpy as np
from flint import arb, fmpq_poly

from setregions.arithmetic.arrays import Floats
from setregions.paving.verdict import Verdict
from setregions.plants.members import NEXT_STEP, Members
from setregions.plants.peaks import peak
from setregions.plants.polynomials import Family, is_stable
from setregions.plants.ranges import Limits
from setregions.plants.ratios import GAIN, LOW_GAIN, Ratio
from setregions.plants.slices import Slices
from setregions.plants.spectra import Arcs
from setregions.plants.stability import Instability, pole_radii

_MOST_SUSPECTS = 1000


def stability(members: Members, poles: Family, subject: str) -> Verdict:
    """Is 1/poles stable for every member?"""
    return _stability(members, poles, subject)[0]


def _stability(members: Members, poles: Family, subject: str) -> tuple[Verdict, bool]:
    """Also whether it is stable wherever the search has looked."""
    if members.paving is not None:
        upper, _, suspects = members.paving.maximise(Instability(poles))
        proven = upper[0] <= 0.0
    else:
        proven, suspects = _by_frequency(members, poles)
    for witness in suspects[~np.isnan(suspects[:, 0])]:
        if not is_stable(poles.at(witness)):
            values = ", ".join(
                f"{a} = {x:.6g}" for a, x in zip(members.region.names, witness, strict=True)
            )
            return Verdict("no", f"{subject} is unstable for the member {values}", witness), False
    if not proven:
        return Verdict(
            "unknown",
            f"{subject} is too close to the edge of stability for some members; try a design with "
            "more margin, or narrow the set with more data or a box",
        ), False
    if members.guaranteed:
        return Verdict("yes", f"{subject} is stable for {members.scope}"), True
    return Verdict(
        "unknown",
        f"{subject} is stable in the searched window, but the search is incomplete; {NEXT_STEP}",
    ), True


def _by_frequency(members: Members, poles: Family) -> tuple[bool, Floats]:
    """If no pole meets the circle on the way from the estimate, every member is as that is."""
    slices, centre = members.solver, members.region.frame.origin[None]
    assert isinstance(slices, Slices)
    if not is_stable(poles.at(centre[0])):
        return False, members.checked(centre)
    if not poles.matrix[:, 1:].any():
        return True, centre[:0]
    slices.suspects.clear()
    one = Family.constant(fmpq_poly(1), centre.shape[1])
    found = peak(slices, one, poles, 1.0)
    if found.upper < np.inf:
        return True, centre[:0]
    points = slices.frame.to_parameters(np.concatenate([0.0 * centre, *slices.suspects]))
    points = points[:: 1 + len(points) // _MOST_SUSPECTS]
    return False, members.checked(points[np.argsort(-pole_radii(poles, points))[:4]])


def sensitivity(members: Members, top: Family, poles: Family, tolerance: float) -> Limits:
    """The range, over the members, of the peak of |top/poles|, which is infinite if unstable."""
    solver, d = members.solver, len(members.region.names)
    verdict, stable = _stability(members, poles, "the loop")
    if verdict.witness is not None:
        witnesses = np.stack([np.full(d, np.nan), verdict.witness])[None]
        return np.array([[0.0, np.inf]]), np.array([[np.nan, np.inf]]), witnesses
    found = peak(solver, top, poles, tolerance)
    # No member's peak is below its own gain at any one frequency.
    angles = np.unique(
        np.append(np.geomspace(1e-3, 1.0, 400), found.angle * np.geomspace(0.8, 1.25, 21))
    )
    near = Arcs.at(
        [arb.pi() * x for x in np.append(1.0, found.angle * np.geomspace(0.8, 1.25, 7)).tolist()]
    )
    floor = solver.maximise(
        Ratio.of(
            solver.frame, (top, poles), near, [LOW_GAIN], lambda best: best * (1.0 - tolerance)
        )
    )
    witnesses = members.checked(np.stack([floor.witnesses[floor.upper.argmin()], found.witness]))
    everywhere = Arcs.at([arb.pi() * x for x in angles.tolist()])
    inner = (
        Ratio.of(solver.frame, (top, poles), everywhere, [GAIN], np.negative)
        .values(witnesses)
        .max(axis=1)
    )
    inner[np.isnan(witnesses[:, 0])] = np.nan
    outer = 0.0 - floor.upper.min(), found.upper if stable else np.inf
    return np.array([outer]), inner[None], witnesses[None]
