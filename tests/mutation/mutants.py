"""Finds the margins of a file."""

import ast
import copy
import re
from collections.abc import Iterator
from typing import NamedTuple

ROUNDING, TERM = "rounding margins", "listed terms"
_REMOVED = {
    "EPS": 0.0,
    "TINY": 0.0,
    "RELATIVE": 0.0,
    "_UNDERFLOW": 0.0,
    "_MARGIN": 0.0,
    "SAFETY": 1.0,
}
_ZEROED = "__import__('numpy').zeros_like({})[()]"
_MARKED = re.compile("«(.*?)(?:→(.*?))?»")


class Mutant(NamedTuple):
    kind: str
    label: str
    function: ast.FunctionDef
    """The outermost function around it."""
    line: int
    statement: str
    """As `ast.unparse` writes it, without any body."""
    source: str
    """The whole file, mutated, with every function on its old line."""

    @property
    def first_line(self) -> int:
        return min(x.lineno for x in (self.function, *self.function.decorator_list))


class Reason(NamedTuple):
    """Why no test notices the mutants of a statement."""

    kind: str
    function: str
    start: str
    """How the statement begins, as `ast.unparse` writes it. Empty for the whole function."""
    why: str

    def is_about(self, mutant: Mutant) -> bool:
        same_place = mutant.function.name == self.function and mutant.statement.startswith(
            self.start
        )
        return same_place and mutant.kind == self.kind


class _Remover(ast.NodeTransformer):
    """Takes all rounding margins out of an expression."""

    def __init__(self) -> None:
        self._in_arithmetic = False

    def visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.Name(name, ast.Load()) if name in _REMOVED:
                return ast.Constant(_REMOVED[name])
            case ast.Name("slack") | ast.Attribute(_, "slack") if self._in_arithmetic:
                return ast.BinOp(ast.Constant(0.0), ast.Mult(), node)
            case ast.Call(ast.Name("gamma")):
                return ast.Constant(0.0)
            case ast.Call(ast.Attribute(_, "nextafter"), [value, _]):
                return self.visit(value)
            case ast.Call(ast.Name("widened"), [low, high, _]):
                return ast.Tuple([self.visit(low), self.visit(high)], ast.Load())
            case ast.BinOp(ast.Constant(2.0), ast.Pow(), ast.UnaryOp(_, ast.Constant(k))) if (
                k >= 150
            ):
                return ast.Constant(0.0)
        outer = self._in_arithmetic
        self._in_arithmetic |= isinstance(node, ast.BinOp)
        node = self.generic_visit(node)
        self._in_arithmetic = outer
        return node


def _statements(source: str) -> Iterator[tuple[ast.FunctionDef, ast.stmt | ast.expr]]:
    """Each simple statement, and the head of each compound one, with its outermost function."""
    for top in ast.parse(source).body:
        for function in top.body if isinstance(top, ast.ClassDef) else [top]:
            for node in ast.walk(function) if isinstance(function, ast.FunctionDef) else ():
                if isinstance(node, ast.If | ast.While | ast.For):
                    yield function, node.iter if isinstance(node, ast.For) else node.test
                elif isinstance(node, ast.stmt) and not hasattr(node, "body"):
                    yield function, node


def find(source: str, patterns: list[str]) -> list[Mutant]:
    """One mutant for each statement with rounding margins, and one for each marked term."""
    lines, found = source.encode().splitlines(keepends=True), []
    statements = [(function, node, ast.unparse(node)) for function, node in _statements(source)]

    def add(kind: str, label: str, function: ast.FunctionDef, node: ast.AST, text: str) -> None:
        first, last = node.lineno, node.end_lineno
        before = b"".join(lines[: first - 1]) + lines[first - 1][: node.col_offset]
        after = lines[last - 1][node.end_col_offset :] + b"".join(lines[last:])
        mutated = before.decode() + text + " \\\n" * (last - first) + " " + after.decode()
        found.append(Mutant(kind, label, function, first, ast.unparse(node), mutated))

    for function, node, text in statements:
        if (bare := ast.unparse(_Remover().visit(copy.deepcopy(node)))) != text:
            add(ROUNDING, text, function, node, bare)
    for pattern in patterns:
        plain = _MARKED.sub(r"\1", pattern)
        matches = [x for x in statements if plain in x[2]]
        if len(matches) != 1:
            raise LookupError(f"{len(matches)} statements match the listed term {pattern!r}")
        function, node, text = matches[0]
        for mark in _MARKED.finditer(pattern):
            parts = pattern[: mark.start()], pattern[mark.end() :]
            before, after = (_MARKED.sub(r"\1", part) for part in parts)
            mutated = before + (mark[2] or _ZEROED.format(mark[1])) + after
            add(TERM, f"{before}«{mark[1]}»{after}", function, node, text.replace(plain, mutated))
    return sorted(found, key=lambda mutant: mutant.line)
