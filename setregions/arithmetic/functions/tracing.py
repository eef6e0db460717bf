"""Run a user's NumPy code on symbols, to learn what it computes and to differentiate it."""

import math
import traceback
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from setregions.arithmetic.functions import program as op
from setregions.arithmetic.functions.program import Program
from setregions.arithmetic.sizes import MOST_OPERATIONS

Symbols = NDArray[np.object_]
_SUPPORTED = "+ - * /, powers, sqrt, exp, log, sin, cos, tan, arctan, tanh and abs"


class _Unsupported(Exception):
    """Not a ValueError or TypeError, which NumPy would replace with its own."""


class Tape:
    """The operations so far. One that is asked for twice is stored once."""

    def __init__(self) -> None:
        self.nodes: list[tuple[int, int, int, float]] = []
        self._known: dict[tuple[int, int, int, float], Symbol] = {}

    def node(self, operation: int, a: int = 0, b: int = 0, number: float = 0.0) -> "Symbol":
        key = operation, a, b, number
        if key not in self._known:
            self._check_length()
            self._known[key] = Symbol(self, len(self.nodes))
            self.nodes.append(key)
        return self._known[key]

    def _check_length(self) -> None:
        if len(self.nodes) >= MOST_OPERATIONS:
            raise ValueError(
                f"the function and its derivatives are past the limit of {MOST_OPERATIONS:,} "
                "operations; use fewer samples, or a simpler function"
            )

    def symbol(self, value: Any) -> "Symbol":
        if isinstance(value, Symbol):
            return value
        if not (isinstance(value, Real | np.bool_) and math.isfinite(value)):
            raise _Unsupported(f"the value {value!r:.40}, where a finite real number belongs")
        return self.node(op.CONSTANT, number=float(value))

    def inputs(self, count: int, first: int = 0) -> Symbols:
        return np.array([self.node(op.INPUT, number=first + j) for j in range(count)], object)

    def call(self, function: Callable[..., Any], name: str, *arguments: Any) -> Symbols:
        """The symbols that a user's function returns, in one row."""
        try:
            with np.errstate(all="ignore"):
                result = np.array(function(*arguments), object)
            return np.array([self.symbol(x) for x in result.ravel()], object)
        except (_Unsupported, TypeError, IndexError, ValueError) as error:
            self._check_length()
            frames = traceback.extract_tb(error.__traceback__)
            own = [
                x for x in frames if x.filename != __file__ and "numpy" not in x.filename and x.line
            ]
            place = f" (in: {own[-1].line})" if own else ""
            cause = f"uses {error}" if isinstance(error, _Unsupported) else f"fails: {error}"
            raise ValueError(f"{name} {cause}{place}; it may use NumPy's {_SUPPORTED}") from error

    def replay(self, program: Program, inputs: Symbols) -> Symbols:
        """Record a program again, on other inputs."""
        program.require_inputs(len(inputs))
        made: list[Symbol] = []
        for operation, (a, b), number in zip(*(x.tolist() for x in program[:3]), strict=True):
            if operation <= op.CONSTANT:
                made.append(inputs[int(number)] if operation == op.INPUT else self.symbol(number))
            else:
                made.append(self.node(operation, made[a].index, made[b].index, number))
        return np.array([made[k] for k in program.outputs], object)

    def derivatives(self, outputs: Symbols, variable: "Symbol") -> Symbols:
        """By the chain rule, forward. The slope of |x| at 0 counts as 0."""
        slopes: list[Any] = []
        for key in self.nodes[: 1 + max(x.index for x in outputs)]:
            operation, a, b, number = key
            if operation <= op.CONSTANT:
                slopes.append(float(self._known[key] is variable))
            elif operation == op.ADD:
                slopes.append(slopes[a] + slopes[b])
            elif operation == op.MULTIPLY:
                slopes.append(
                    _times(slopes[a], Symbol(self, b)) + _times(slopes[b], Symbol(self, a))
                )
            else:
                flat = not isinstance(slopes[a], Symbol) and slopes[a] == 0.0
                rule = _SLOPES.get(operation, lambda *_: 0.0)
                slopes.append(
                    0.0
                    if flat
                    else _times(slopes[a], rule(Symbol(self, a), self._known[key], number))
                )
            if not isinstance(slopes[-1], Symbol) and slopes[-1] not in (0.0, 1.0):
                slopes[-1] = self.symbol(slopes[-1])  # later sums and products must not round
        return np.array([self.symbol(slopes[x.index]) for x in outputs], object)

    def program(self, outputs: Sequence["Symbol"] | Symbols) -> Program:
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


def _times(slope: Any, factor: Any) -> Any:
    return 0.0 if _is_zero(slope) or _is_zero(factor) else slope * factor


def _is_zero(x: Any) -> bool:
    """Whether x is the constant 0, or a product with it."""
    if not isinstance(x, Symbol):
        return bool(x == 0.0)
    node = x.tape.nodes[x.index]
    factors = [x.tape.nodes[k] for k in node[1:3]] if node[0] == op.MULTIPLY else [node]
    return (op.CONSTANT, 0, 0, 0.0) in factors


_SLOPES: dict[int, Callable[[Any, Any, float], Any]] = {
    op.NEGATE: lambda x, y, c: -1.0,
    op.SQUARE: lambda x, y, c: 2.0 * x,
    op.ABSOLUTE: lambda x, y, c: x.apply(op.SIGN),
    op.RECIPROCAL: lambda x, y, c: -(y**2),
    op.POWER: lambda x, y, c: c * x ** (c - 1.0) if c > 1.0 and c < 2.0**52 else c * y / x,
    op.EXP: lambda x, y, c: y,
    op.LOG: lambda x, y, c: 1.0 / x,
    op.SIN: lambda x, y, c: x.cos(),
    op.COS: lambda x, y, c: -x.sin(),
    op.ARCTAN: lambda x, y, c: 1.0 / (1.0 + x**2),
    op.TANH: lambda x, y, c: 1.0 - y**2,
}


def _unary(operation: int) -> Any:
    return lambda x: x.apply(operation)


def _binary(rule: Callable[[Any, Any], Any]) -> Any:
    """Arrays on the other side do their own broadcasting."""
    # NumPy's numbers become Python's, which do not wrap when negated.
    return lambda x, y: (
        NotImplemented if np.ndim(y) else rule(x, y.item() if hasattr(y, "item") else y)
    )


class Symbol:
    """A number that depends on θ. NumPy's functions call its methods of the same name."""

    __slots__ = "index", "tape"

    def __init__(self, tape: Tape, index: int) -> None:
        self.tape, self.index = tape, index

    def apply(self, operation: int, other: Any = None, number: float = 0.0) -> "Symbol":
        second = self if other is None else self.tape.symbol(other)
        return self.tape.node(operation, self.index, second.index, number)

    def _add(self, y: Any) -> "Symbol":
        return self if isinstance(y, Real) and y == 0 else self.apply(op.ADD, y)

    def _multiply(self, y: Any) -> "Symbol":
        if isinstance(y, Symbol) and y.index == self.index:
            return self.apply(op.SQUARE)
        return self if isinstance(y, Real) and y == 1 else self.apply(op.MULTIPLY, y)

    def _power(self, exponent: Any) -> "Symbol":
        if isinstance(exponent, Symbol):
            return (
                exponent._as_exponent(0) + self if _is_zero(self) else (exponent * self.log()).exp()
            )
        number = self.tape.nodes[self.tape.symbol(exponent).index][3]
        if not number.is_integer():
            return self.apply(op.POWER, number=number)
        if number <= 0.0:
            return self._power(-number).apply(op.RECIPROCAL) if number else self * 0.0 + 1.0
        root = self._power(number // 2).apply(op.SQUARE) if number > 1.0 else 1.0
        return self * root if number % 2 else root  # type: ignore[return-value]

    def _as_exponent(self, base: Any) -> "Symbol":
        if isinstance(base, Real) and base == 0:  # 0 where the exponent is positive, else undefined
            return self.log() * 0.0
        return self.tape.symbol(base)._power(self)

    __add__ = __radd__ = _binary(_add)
    __mul__ = __rmul__ = _binary(_multiply)
    __sub__ = _binary(lambda x, y: x + -y)
    __rsub__ = _binary(lambda x, y: -x + y)
    __truediv__ = _binary(lambda x, y: x * x.tape.symbol(y).apply(op.RECIPROCAL))
    __rtruediv__ = _binary(lambda x, y: x.apply(op.RECIPROCAL) * y)
    __pow__, __rpow__ = _binary(_power), _binary(_as_exponent)
    __neg__, __abs__, fabs = _unary(op.NEGATE), _unary(op.ABSOLUTE), _unary(op.ABSOLUTE)
    exp, log, sin, cos = _unary(op.EXP), _unary(op.LOG), _unary(op.SIN), _unary(op.COS)
    arctan, tanh = _unary(op.ARCTAN), _unary(op.TANH)

    def __pos__(self) -> "Symbol":
        return self

    conjugate = __pos__

    def sqrt(self) -> "Symbol":
        return self._power(0.5)

    def tan(self) -> "Symbol":
        return self.sin() / self.cos()

    def _branch(self, *_: Any) -> NoReturn:
        raise _Unsupported(
            "a comparison or a branch on a parameter (if, where, sign, min, max, clip)"
        )

    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _branch
    __hash__ = None  # type: ignore[assignment]

    def __float__(self) -> NoReturn:
        raise _Unsupported("a parameter as a plain float (the math module, or an array of floats)")

    __int__ = __floor__ = __ceil__ = __trunc__ = __float__

    def __getattr__(self, name: str) -> Any:
        if isinstance(getattr(np, name, None), np.ufunc):

            def refuse(*_: Any) -> NoReturn:
                raise _Unsupported(f"{name}, which is not supported")

            return refuse
        raise AttributeError(name)
