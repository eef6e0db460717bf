"""A user's function as a list of scalar operations, which can be enclosed, checked and saved."""

from typing import Any, NamedTuple

import numpy as np

from setregions.arithmetic.arrays import Floats, Ints

# INPUT, CONSTANT and POWER use the node's number. SWITCH is a sign, and STEP one that is 1 at 0,
# whose cases may be tried in turn.
NAMES = [
    "input",
    "constant",
    "add",
    "multiply",
    "negate",
    "square",
    "absolute",
    "sign",
    "switch",
    "step",
    "reciprocal",
    "power",
    "exp",
    "log",
    "sin",
    "cos",
    "arctan",
    "tanh",
]
INPUT, CONSTANT, ADD, MULTIPLY, NEGATE, SQUARE, ABSOLUTE, SIGN, SWITCH, STEP = range(10)
RECIPROCAL, POWER, EXP, LOG, SIN, COS, ARCTAN, TANH = range(10, len(NAMES))
# Where on a box a node is defined.
EVERYWHERE, PERHAPS, NOWHERE = range(3)


class Program(NamedTuple):
    """Node k is operations[k] on the earlier nodes operands[k]."""

    operations: Ints
    operands: Ints
    numbers: Floats
    outputs: Ints

    def record(self) -> dict[str, Any]:
        return {"kind": "Program", "arguments": self._asdict()}

    @classmethod
    def checked(cls, **arrays: Any) -> "Program":
        """From a file. Kernels trust these indices."""
        kinds = np.int8, np.int64, np.float64, np.int64
        program = cls._make(
            np.array(arrays[name], kind) for name, kind in zip(cls._fields, kinds, strict=True)
        )
        operations, operands, numbers, outputs = program
        size = len(operations)
        earlier = np.arange(size).clip(1)[:, None]
        checks = (
            operands.shape == (size, 2) and ((operands >= 0) & (operands < earlier)).all(),
            numbers.shape == operations.shape == (size,) and np.isfinite(numbers).all(),
            outputs.ndim == 1 and np.isin(outputs, np.arange(size)).all(),
            np.isin(operations, np.arange(len(NAMES))).all() and operations[0] <= CONSTANT,
        )
        if not all(checks):
            raise ValueError("its function is not a valid program")
        return program

    def require_inputs(self, count: int) -> None:
        used = self.numbers[self.operations == INPUT]
        if ((used < 0) | (used >= count)).any():
            raise ValueError(f"the function takes {int(used.max()) + 1} numbers, not {count}")
