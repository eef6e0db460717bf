"""Run a user's NumPy code on symbols, to learn what it computes and to differentiate it."""

import contextvars
import linecache
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from setregions.arithmetic.functions import program as op
from setregions.arithmetic.functions.agreement import points_around, require_agreement
from setregions.arithmetic.functions.arrays import PANDAS_AS_ARRAYS, wrapped
from setregions.arithmetic.functions.branches import are_branches, select
from setregions.arithmetic.functions.program import Program
from setregions.arithmetic.functions.symbols import Node, Symbol, Symbols, Unsupported, as_constant
from setregions.arithmetic.functions.traced import Traced
from setregions.runtime.arrays import Floats
from setregions.runtime.sizes import MOST_OPERATIONS

_SUPPORTED = (
    "+ - * /, powers, sqrt, exp, expm1, log, log2, log10, log1p, sin, cos, tan, arcsin, arccos, "
    "arctan, arctan2, hypot, sinh, cosh, tanh, abs, where, minimum, maximum and clip, and SciPy's "
    "expit and erf"
)
_LIBRARIES = "numpy", "scipy", "pandas"


class Tape:
    """The operations so far. One that is asked for twice is stored once."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._known: dict[tuple[int, int, int, float], Symbol] = {}
        self.conditions: dict[Symbol, dict[int, list[tuple[Symbol, Symbol]]]] = {}
        """For each condition and each of its signs, pairs of nodes that are then equal."""
        self.not_finite: Any = None
        """A NaN or infinite constant, if the function used one."""

    def node(self, operation: int, a: int = 0, b: int = 0, number: float = 0.0) -> Symbol:
        key = operation, a, b, number
        if key not in self._known:
            self._check_length()
            self._known[key] = Symbol(self, len(self.nodes))
            self.nodes.append(Node._make(key))
        return self._known[key]

    def _check_length(self) -> None:
        if len(self.nodes) >= MOST_OPERATIONS:
            raise ValueError(
                f"the function and its derivatives are past the limit of {MOST_OPERATIONS:,} "
                "operations; use fewer samples, or a simpler function"
            )

    def symbol(self, value: Any) -> Symbol:
        if isinstance(value, Symbol):
            return value
        return self.node(op.CONSTANT, number=as_constant(value))

    def inputs(self, count: int, first: int = 0) -> Symbols:
        return np.array([self.node(op.INPUT, number=first + j) for j in range(count)], object)

    def call(
        self,
        function: Callable[..., Any],
        name: str,
        *arguments: Any,
        points: Floats | None = None,
    ) -> Symbols:
        """The symbols that a user's function returns, in one row.

        The arguments are data, or arrays of inputs. The result is compared with the function's own
        at `points`, which by default have positive coordinates of several sizes.
        """

        def run(number: Callable[[Symbol], Any], kind: type) -> Any:
            given = (
                wrapped(np.vectorize(number, [kind])(x)[()])
                if np.asarray(x).dtype == object and x is not None
                else x
                for x in arguments
            )
            result = function(*given)
            if np.ma.isMaskedArray(result):
                raise Unsupported("a masked array")
            return np.array(result, kind).ravel()

        def on_numbers(point: Floats) -> Floats:
            return run(lambda x: point[int(x.node.number)], float)

        def on_symbols(pandas_as_arrays: bool) -> Symbols:
            PANDAS_AS_ARRAYS.set(pandas_as_arrays)
            result = run(lambda x: Traced(self, [({}, x)]), object)
            return np.array([Traced.of(self, x).symbol() for x in result], object)

        if points is None:
            count = sum(node.operation == op.INPUT for node in self.nodes)
            points = np.exp(points_around(np.zeros(count), np.ones(count)))
        with np.errstate(all="ignore"):
            errors: list[Exception] = []
            for pandas_as_arrays in False, True:
                try:
                    values = contextvars.copy_context().run(on_symbols, pandas_as_arrays)
                    break
                except Exception as error:  # libraries raise every kind on symbols
                    self._check_length()
                    errors.append(error)
            else:  # an array lacks pandas' methods, which is no fault of the function
                cause = errors[0 if isinstance(errors[1], AttributeError) else 1]
                message = f"{name} {_cause(cause)}; it may use NumPy's {_SUPPORTED}"
                raise ValueError(message) from cause
            if not len(values):
                raise ValueError(f"{name} returns no value")
            require_agreement(self.program(values), on_numbers, name, points)
        return values

    def replay(self, program: Program, inputs: Symbols) -> Symbols:
        """Record a program again, on other inputs."""
        program.require_inputs(len(inputs))
        made: list[Symbol] = []
        for operation, a, b, number in program.nodes():
            if operation <= op.CONSTANT:
                made.append(inputs[int(number)] if operation == op.INPUT else self.symbol(number))
            else:
                made.append(self.node(operation, made[a].index, made[b].index, number))
        return np.array([made[k] for k in program.outputs], object)

    def derivatives(self, outputs: Symbols, variable: Symbol) -> Symbols:
        """By the chain rule, forward. At a kink it is that of the branch taken; 0 for |x|."""
        slopes: list[Any] = []
        for k in range(1 + max(x.index for x in outputs)):
            slope = self._slope(k, slopes, variable)
            # Other constants become symbols, so that later sums and products do not round.
            slopes.append(slope if slope in (0.0, 1.0) else self.symbol(slope))
        return np.array([self.symbol(slopes[x.index]) for x in outputs], object)

    def _slope(self, k: int, slopes: list[Any], variable: Symbol) -> Any:
        """The derivative of node k, given those of the earlier nodes."""
        operation, a, b, number = self.nodes[k]
        if operation <= op.CONSTANT:
            return float(k == variable.index)
        x, y, value, dx, dy = (
            Symbol(self, a),
            Symbol(self, b),
            Symbol(self, k),
            slopes[a],
            slopes[b],
        )
        match operation:
            case op.ADD:
                return dx + dy
            case op.MULTIPLY:
                return _times(dx, y) + _times(dy, x)
            case op.WHERE | op.AT_LEAST:
                return dx
            case op.EITHER if are_branches(x.node, y.node):
                return 0.0 if dx == dy == 0.0 else select(Symbol(self, x.node.b), dx, dy)
            case op.EITHER:
                left = self.symbol(dx).apply(op.WHERE, x, op.ANY_SIGN)
                right = self.symbol(dy).apply(op.WHERE, y, op.ANY_SIGN)
                return 0.0 if dx == dy == 0.0 else left.apply(op.EITHER, right)
            case op.HYPOT:
                return _times(dx, x / value) + _times(dy, y / value)
            case op.ARCTAN2:
                length = x.apply(op.HYPOT, y)
                return _times(dx, y / length / length) - _times(dy, x / length / length)
            case op.GENERAL_POWER if number == op.FROM_ZERO:
                lower = x.apply(op.GENERAL_POWER, y - 1.0)
                return _times(dx, y * lower) + _times(dy, x.apply(op.POWER_LOG, y))
            case op.GENERAL_POWER:
                return _times(_times(dx, y / x) + _times(dy, x.apply(op.LOG)), value)
        if dx == 0.0 or operation not in _SLOPES:
            return 0.0
        return _times(dx, _SLOPES[operation](x, value, number))

    def program(self, outputs: Sequence[Symbol] | Symbols) -> Program:
        """Only what the outputs need, so that no other operation narrows their domain."""
        indices = np.array([x.index for x in outputs], np.int64)
        needed = np.isin(np.arange(len(self.nodes)), indices).tolist()
        for k in reversed(range(len(needed))):
            operation, a, b, _ = self.nodes[k]
            if needed[k] and operation > op.CONSTANT:
                needed[a] = needed[b] = True
        table, place = np.array(self.nodes)[needed], (np.cumsum(needed) - 1).clip(0)
        operands = place[table[:, 1:3].astype(np.int64)]
        return Program(table[:, 0].astype(np.int8), operands, table[:, 3].copy(), place[indices])


def _cause(error: Exception) -> str:
    """What went wrong, with the user's line and the library function that it called."""
    place = called = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package in _LIBRARIES:
            is_public = not frame.f_code.co_name.startswith(("_", "<"))
            called = called or (frame.f_code.co_name if is_public else "")
        elif not frame.f_globals.get("__name__", "").startswith("setregions."):
            text = linecache.getline(frame.f_code.co_filename, line).strip()
            place, called = f" (in: {text})" if text else place, ""
    if isinstance(error, Unsupported):
        return f"uses {error}{called and f', through {called}'}{place}"
    if isinstance(error, AttributeError) and isinstance(getattr(np, error.name or "", 0), np.ufunc):
        return f"uses {error.name}, which is not supported{place}"
    if isinstance(error, IndexError) and "arrays used as indices" in str(error):
        return f"indexes by a comparison with a parameter, where np.where would do{place}"
    return f"fails{called and f' in {called}'}: {' '.join(str(error).split())}{place}"


def _times(slope: Any, factor: Any) -> Any:
    return 0.0 if _is_zero(slope) or _is_zero(factor) else slope * factor


def _is_zero(x: Any) -> bool:
    """Whether x is the constant 0, or a product with it."""
    if not isinstance(x, Symbol):
        return bool(x == 0.0)
    operation, a, b, _ = x.node
    factors = [x.tape.nodes[a], x.tape.nodes[b]] if operation == op.MULTIPLY else [x.node]
    return (op.CONSTANT, 0, 0, 0.0) in factors


_SLOPES: dict[int, Callable[[Any, Any, float], Any]] = {
    op.NEGATE: lambda x, y, c: -1.0,
    op.SQUARE: lambda x, y, c: 2.0 * x,
    op.ABSOLUTE: lambda x, y, c: x.apply(op.SIGN),
    op.RECIPROCAL: lambda x, y, c: -(y**2),
    op.POWER: lambda x, y, c: c * x ** (c - 1.0) if c > 1.0 and c < 2.0**52 else c * y / x,
    op.EXP: lambda x, y, c: y,
    op.LOG: lambda x, y, c: 1.0 / x,
    op.SIN: lambda x, y, c: x.apply(op.COS),
    op.COS: lambda x, y, c: -x.apply(op.SIN),
    op.ARCTAN: lambda x, y, c: 1.0 / (1.0 + x**2),
    op.TANH: lambda x, y, c: 1.0 - y**2,
    op.LOG1P: lambda x, y, c: 1.0 / (1.0 + x),
    op.EXPM1: lambda x, y, c: x.apply(op.EXP),
    op.SINH: lambda x, y, c: x.apply(op.COSH),
    op.COSH: lambda x, y, c: x.apply(op.SINH),
    op.ARCSIN: lambda x, y, c: ((1.0 - x) * (1.0 + x)) ** -0.5,
    op.ARCCOS: lambda x, y, c: -(((1.0 - x) * (1.0 + x)) ** -0.5),
    op.EXPIT: lambda x, y, c: y * (-x).apply(op.EXPIT),
    # 2/√π is 1/√arctan(1).
    op.ERF: lambda x, y, c: (-(x**2)).apply(op.EXP) * x.tape.symbol(1.0).apply(op.ARCTAN) ** -0.5,
}
