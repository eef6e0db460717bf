"""Join a value's cases into one node.

A *condition* is a node that is +1 or −1, such as the outcome of a comparison. Cases are split on
their conditions, two at a time, so that a box across a kink is known to have a value everywhere.
"""

import math
from typing import TYPE_CHECKING, Any

from setregions.arithmetic.functions import program as op
from setregions.arithmetic.functions.extended import Cases, Value, is_infinite, is_zero
from setregions.arithmetic.functions.program import NEGATIVE, POSITIVE, ZERO
from setregions.arithmetic.functions.symbols import Node, Symbol

if TYPE_CHECKING:
    from setregions.arithmetic.functions.tracing import Tape

_DEEPEST = 12  # operations between a branch's value and a use of what was compared


def joined(tape: "Tape", cases: Cases) -> Symbol:
    """One node, which is defined where the value is finite."""
    condition = next((x for signs, _ in cases for x in signs if x in tape.conditions), None)
    if condition is None:
        return _first_defined(tape, cases)
    sides = []
    for side in POSITIVE, NEGATIVE:
        own = [
            ({x: allowed for x, allowed in signs.items() if x is not condition}, value)
            for signs, value in cases
            if signs.get(condition, side) & side
        ]
        for old, new in tape.conditions[condition].get(side, []):
            known = {old.index: new}
            own = [(signs, _replaced(value, old.index, known, _DEEPEST)) for signs, value in own]
        sides.append(joined(tape, own))
    return select(condition, *sides)


def select(condition: Symbol, first: Any, second: Any) -> Symbol:
    """`first` where the condition is positive, and else `second`."""
    left = condition.tape.symbol(first).apply(op.WHERE, condition, POSITIVE)
    right = condition.tape.symbol(second).apply(op.WHERE, condition, NEGATIVE + ZERO)
    return left.apply(op.EITHER, right)


def are_branches(x: Node, y: Node) -> bool:
    """Whether `select` made them."""
    are_opposite = x.b == y.b and (x.number, y.number) == (POSITIVE, NEGATIVE + ZERO)
    return x.operation == y.operation == op.WHERE and are_opposite


def shortened(tape: "Tape", cases: Cases) -> Cases:
    """The same value in at most four cases: 0, each infinity, and all the rest."""
    short: Cases = []
    rest: dict[Symbol, int] = {}
    for special in 0.0, math.inf, -math.inf:
        own = [(signs, 1.0) for signs, x in cases if (0.0 if is_zero(x) else x) == special]
        if own:
            others = [(signs, -1.0) for signs, x in cases if (0.0 if is_zero(x) else x) != special]
            condition = joined(tape, own + others)
            tape.conditions.setdefault(condition, {})
            short.append((rest | {condition: POSITIVE}, special))
            rest = rest | {condition: NEGATIVE}
    return [*short, (rest, joined(tape, cases))]


def _first_defined(tape: "Tape", cases: Cases) -> Symbol:
    whole = None
    for signs, value in cases:
        if not is_infinite(value):
            part = tape.symbol(0.0 if is_zero(value) else value)
            for x, allowed in signs.items():
                part = part.apply(op.WHERE, x, float(allowed))
            whole = part if whole is None else whole.apply(op.EITHER, part)
    return tape.symbol(0.0).apply(op.RECIPROCAL) if whole is None else whole


def _replaced(x: Value, first: int, known: dict[int, Symbol], depth: int) -> Value:
    """x, with the `known` nodes replaced by equal ones. None of them comes before node `first`."""
    if not isinstance(x, Symbol) or x.index in known:
        return known[x.index] if isinstance(x, Symbol) else x
    operation, a, b, number = x.node
    is_kept = operation <= op.CONSTANT or operation in (op.STEP, op.WHERE, op.EITHER)
    if is_kept or x.index < first or not depth:
        return x
    left, right = (_replaced(Symbol(x.tape, k), first, known, depth - 1) for k in (a, b))
    if operation == op.GENERAL_POWER and left.index != a:
        number = op.FROM_ZERO
    known[x.index] = x.tape.node(operation, left.index, right.index, number)
    return known[x.index]
