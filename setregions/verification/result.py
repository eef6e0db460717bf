"""What `verify` found."""

import dataclasses
import textwrap
from dataclasses import dataclass, field
from typing import Any

MOST_FAULTS = 10


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong with a file.

    Attributes
    ----------
    message : what is wrong.
    node : the number of the box among the file's nodes, or None if no one box is at fault.
    box : d × 2 limits in θ around that box, or None.
    point : a θ at which the file is wrong, rounded to doubles, or None.
    """

    message: str
    node: int | None = None
    box: list[list[float]] | None = None
    point: list[float] | None = None


@dataclass(repr=False)
class Verification:
    """The result of `verify`. A piece is a whole box or one side of a cut, with its verdict.

    Attributes
    ----------
    ok : whether no fault was found. The result itself is true if so.
    faults : the first ten that were found.
    names, seed : those of the parameters, and of the sample.
    pieces : how many the file has, with the single points that stand for the rest of space.
    screened : how many of them the fast point test tried, to propose suspects.
    proven : how many were proven anew, as a whole.
    probed : how many others were right at each point tried, which is no proof.
    undecided : how many had a point that could not be decided.
    points : how many points were decided.
    notes : why something was left undecided or out.
    """

    names: list[str]
    seed: int
    faults: list[Fault] = field(default_factory=list)
    pieces: int = 0
    screened: int = 0
    proven: int = 0
    probed: int = 0
    undecided: int = 0
    points: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.faults

    def __bool__(self) -> bool:
        return self.ok

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def as_dict(self) -> dict[str, Any]:
        return {"ok": self.ok} | dataclasses.asdict(self)

    def __repr__(self) -> str:
        rows = {
            "pieces": f"{self.pieces:,}",
            "screened": f"{self.screened:,}, by the fast point test",
            "proven": f"{self.proven:,}, each as a whole",
            "probed": f"{self.probed:,}; {self.points:,} points were decided",
            "undecided": f"{self.undecided:,}",
            "seed": str(self.seed),
        }
        scope = "A probed piece was checked at its middle and vertices: that is not a second proof."
        return "\n".join(
            [
                self._headline(),
                *(line for fault in self.faults for line in self._lines(fault)),
                *(f"  {name:<11}{text}" for name, text in rows.items()),
                *(textwrap.fill(text, 100) for text in (*self.notes, scope)),
            ]
        )

    def _headline(self) -> str:
        if self.faults:
            more = " or more" * (len(self.faults) >= MOST_FAULTS)
            return f"FAILED: {len(self.faults)}{more} fault(s)."
        if self.pieces and not self.proven + self.probed:
            return "No fault found, but no piece was confirmed in independent arithmetic."
        return f"No fault found. {self.proven + self.probed:,} of {self.pieces:,} pieces confirmed."

    def _lines(self, fault: Fault) -> list[str]:
        lines = [f"- {'' if fault.node is None else f'node {fault.node}: '}{fault.message}"]
        if fault.box is not None:
            pairs = zip(self.names, fault.box, strict=True)
            lines.append(
                "    box  " + ", ".join(f"{x} {a:.10g} to {b:.10g}" for x, (a, b) in pairs)
            )
        if fault.point is not None:
            values = zip(self.names, fault.point, strict=True)
            lines.append("    at   " + ", ".join(f"{name} = {x!r}" for name, x in values))
        return lines
