"""Find the linear parameters of a traced curve, and its separable form."""

import contextlib
import functools
import itertools
import math
from fractions import Fraction
from typing import Any

import numpy as np

from setregions.arithmetic.functions import program as op
from setregions.arithmetic.functions.branches import are_branches, select
from setregions.arithmetic.functions.program import Program
from setregions.arithmetic.functions.symbols import Node, Symbol, Symbols
from setregions.arithmetic.functions.tracing import Tape
from setregions.arithmetic.signals.spaces import Space, parameter_sources
from setregions.enclosures.separable.form import MOST_NONLINEAR, SeparableForm, ratio_coupling
from setregions.runtime.arrays import Floats

_TRIALS, _LINEAR = 8, (op.ADD, op.NEGATE)
_DEGREE = 4  # nearly dependent columns magnify the remainders
_NODE_SECONDS = 3e-8  # for each coefficient
Parts = dict[int | None, Symbol]
"""An affine function: the factor of each linear parameter, and under None the rest."""


def curve_form(curve: Program, y: Floats, unit: float, d: int) -> SeparableForm | None:
    """The form with the fewest nonlinear parameters, or None if there would be too many."""
    if len(curve.outputs) != len(y):
        return None
    possible = [j for j in range(d) if _is_affine(curve, {j})]
    counts = range(min(len(possible), d - 1), max(d - MOST_NONLINEAR, 0) - 1, -1)
    choices = (x for count in counts for x in itertools.combinations(possible, count))
    with contextlib.suppress(ValueError):  # a tape that is full
        for linear in itertools.islice((x for x in choices if _is_affine(curve, {*x})), _TRIALS):
            if form := _form(curve, y, unit, d, [*linear]):
                return form
    return None


def _is_affine(curve: Program, chosen: set[int]) -> bool:
    """Whether the chosen parameters meet only sums, and factors and conditions free of them."""
    depends: list[bool] = []
    nodes = [*map(Node._make, curve.nodes())]
    for operation, a, b, number in nodes:
        if operation <= op.CONSTANT:
            depends.append(operation == op.INPUT and int(number) in chosen)
            continue
        depends.append(depends[a] or depends[b])
        is_scaling = operation == op.MULTIPLY and not (depends[a] and depends[b])
        is_branch = operation == op.WHERE and not depends[b]
        is_join = operation == op.EITHER and are_branches(nodes[a], nodes[b])
        if depends[-1] and not (is_scaling or is_branch or is_join or operation in _LINEAR):
            return False
    return True


def _parts(tape: Tape, curve: Program, inputs: dict[int, Parts]) -> list[Parts]:
    """Record each node of an affine program in parts."""
    made: list[Parts] = []
    for operation, a, b, number in curve.nodes():
        if operation <= op.CONSTANT:
            made.append(
                inputs[int(number)] if operation == op.INPUT else {None: tape.symbol(number)}
            )
            continue
        x, y = made[a], made[b]
        if operation == op.ADD:
            made.append(x | {j: x[j] + y[j] if j in x else y[j] for j in y})
        elif operation == op.NEGATE:
            made.append({j: -part for j, part in x.items()})
        elif operation == op.MULTIPLY:
            x, y = (x, y) if [*y] == [None] else (y, x)
            made.append({j: part * y[None] for j, part in x.items()})
        elif operation == op.WHERE:
            made.append({j: part.apply(op.WHERE, y[None], number) for j, part in x.items()})
        elif operation == op.EITHER and [*(x | y)] != [None]:
            (first, condition), (second, _) = curve.operands[[a, b]]
            sides = {j: (made[first].get(j, 0.0), made[second].get(j, 0.0)) for j in x | y}
            made.append({j: select(made[condition][None], *both) for j, both in sides.items()})
        else:
            made.append({None: tape.node(operation, x[None].index, y[None].index, number)})
    return [made[k] for k in curve.outputs]


def _form(
    curve: Program, y: Floats, unit: float, d: int, linear: list[int]
) -> SeparableForm | None:
    tape, nonlinear = Tape(), [j for j in range(d) if j not in linear]
    phi, zero = tape.inputs(len(nonlinear)), tape.symbol(0.0)
    inputs: dict[int, Parts] = {j: {None: x} for j, x in zip(nonlinear, phi, strict=True)}
    samples = _parts(tape, curve, inputs | {j: {j: tape.symbol(1.0)} for j in linear})
    terms = [np.array([x.get(j, zero) for x in samples]) for j in (None, *linear)]
    found = _own_slopes(tape, terms, phi) or _ratio_slopes(tape, curve, linear, nonlinear, phi)
    if found is None:
        return None
    slopes, coupling = found
    columns = [*(-x for x in terms[1:]), *slopes, y - terms[0]]
    if len(columns) > len(y):
        return None
    program, sources = (
        tape.program(np.concatenate(columns) * (1.0 / unit)),
        parameter_sources(len(phi)),
    )

    def signals(space: Space) -> list[Any]:
        return space.run(program, list(map(space.affine, sources)), len(columns))

    seconds = _NODE_SECONDS * len(program.operations) * math.comb(len(phi) + _DEGREE, _DEGREE)
    return SeparableForm(
        linear, nonlinear, signals, sources, coupling, _DEGREE, seconds, False, program.has_branches
    )


def _own_slopes(
    tape: Tape, terms: list[Symbols], phi: Symbols
) -> tuple[list[Symbols], Program] | None:
    """If each φ_i moves one term only, its column of the gradient is a multiple of one slope."""
    zero, slopes, entries = tape.symbol(0.0), [], np.zeros((len(phi), len(phi), len(terms)))
    for i, x in enumerate(phi):
        each = [tape.derivatives(term, x) for term in terms]
        moved = [j for j, slope in enumerate(each) if any(s is not zero for s in slope)]
        if len(moved) != 1:
            return None
        slopes.append(each[moved[0]])
        entries[i, i, moved[0]] = 1.0
    return slopes, tape.program([tape.symbol(x) for x in entries.ravel()])


def _ratio_slopes(
    tape: Tape, curve: Program, linear: list[int], nonlinear: list[int], phi: Symbols
) -> tuple[list[Symbols], Program] | None:
    """For a ratio of polynomials in x, Ψ holds powers of x over the squared denominator.

    The powers are data, so x·x differs from x² by rounding. Such differences are columns too.
    """
    rows = [_ratio(curve, k, linear, nonlinear) for k in curve.outputs.tolist()]
    if None in rows:
        return None
    above, below = (np.array(part).T for part in zip(*rows, strict=True))
    exact = np.vectorize(Fraction, [object])
    pairs = sorted(np.ndindex(len(above), len(below)), key=lambda pair: pair[1])
    values = {(j, i): exact(above[j]) * exact(below[i]) for j, i in pairs}
    rounded = {pair: value.astype(float) for pair, value in values.items()}
    near = {
        x: next(y for y in pairs if np.allclose(rounded[x], rounded[y], 1e-13, 0.0)) for x in pairs
    }
    same = {x: next(y for y in pairs if (values[x] == values[y]).all()) for x in pairs}
    main = [x for x in pairs if near[x] == x]
    rest = [x for x in pairs if same[x] == x and x not in main]
    count = len(linear)
    if (
        len(main) != count + len(phi)
        or main[:count] != pairs[:count]
        or {*near.values()} != {*main}
    ):
        return None
    products: list[list[list[int]]] = [[] for _ in above]
    for x in pairs:
        own = [len(main) + rest.index(same[x])] if same[x] in rest else []
        products[x[0]].append([main.index(near[x]), *own])
    coupling = ratio_coupling(products, 1.0, len(main) + len(rest))
    vectors = [values[x] for x in main[count:]] + [values[x] - values[near[x]] for x in rest]
    denominator = below[0] + sum(c * x for c, x in zip(below[1:], phi, strict=True))
    squared = (1.0 / denominator) ** 2
    slopes = [np.array([_constant(tape, x) for x in vector]) * squared for vector in vectors]
    return None if coupling is None else (slopes, coupling)


def _constant(tape: Tape, value: Fraction) -> Symbol:
    """An exact sum of doubles. `_ratio` keeps the value far from underflow."""
    total = tape.symbol(head := float(value))
    while value := value - Fraction(head):
        total = total + (head := float(value))
    return total


def _ratio(
    curve: Program, node: int, linear: list[int], nonlinear: list[int]
) -> tuple[list[float], list[float]] | None:
    """The doubles a and c, if a node is Σ a_j·β_j/(c_0 + Σ c_i·φ_i)."""

    @functools.cache
    def affine(k: int, depth: int = 0) -> dict[int | None, Fraction] | None:
        operation, number = curve.operations[k], curve.numbers[k]
        if operation <= op.CONSTANT:
            return {int(number): Fraction(1)} if operation == op.INPUT else {None: Fraction(number)}
        if operation not in (op.ADD, op.MULTIPLY, op.NEGATE) or depth > 32:
            return None
        x, y = (affine(j, depth + 1) for j in curve.operands[k])
        if x is None or y is None:
            return None
        if operation == op.ADD:
            return {j: x.get(j, Fraction()) + y.get(j, 0) for j in x | y}
        if operation == op.NEGATE:
            return {j: -part for j, part in x.items()}
        x, y = (x, y) if [*y] == [None] else (y, x)
        return {j: part * y[None] for j, part in x.items()} if [*y] == [None] else None

    def doubles(k: int, places: list[Any]) -> list[float] | None:
        parts = affine(k)
        if parts is None or any(x and (j not in places or float(x) != x) for j, x in parts.items()):
            return None
        return [float(parts.get(j, 0)) for j in places]

    top, inverse = curve.operands[node]
    if curve.operations[node] != op.MULTIPLY or curve.operations[inverse] != op.RECIPROCAL:
        return None
    a, c = doubles(top, linear), doubles(curve.operands[inverse, 0], [None, *nonlinear])
    if a is None or c is None or not all(x == 0.0 or 2.0**-200 < abs(x) < 2.0**200 for x in a + c):
        return None
    return a, c
