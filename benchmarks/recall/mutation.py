"""Small mechanical changes to Keras's source."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_SWAPS: dict[Any, Any] = {ast.Add: ast.Sub, ast.Mult: ast.Div, ast.And: ast.Or}
_SWAPS |= {
    ast.Lt: ast.LtE,
    ast.Gt: ast.GtE,
    ast.Eq: ast.NotEq,
    ast.Is: ast.IsNot,
    ast.In: ast.NotIn,
}
_SWAPS |= {"add": "subtract", "multiply": "divide", "maximum": "minimum", "sum": "mean"}
_SWAPS |= {"max": "min", "zeros": "ones", "logical_and": "logical_or", "assign_add": "assign_sub"}
_SWAPS |= {second: first for first, second in _SWAPS.items()}
_MESSAGES = ("warnings.", "logging.", "io_utils.print_msg", "print(")


@dataclass(frozen=True)
class Mutant:
    file: str  # Below `keras/src`.
    function: str  # Its qualified name.
    line: int
    number: int  # Among all the changes to its file.
    what: str

    @property
    def id(self) -> str:
        return f"{self.file}:{self.line}#{self.number}"


@dataclass(frozen=True)
class _Change:
    function: str
    old: ast.stmt | ast.expr
    new: ast.stmt | ast.expr


def mutants(source: Path, file: str) -> Iterator[Mutant]:
    for number, change in enumerate(_changes(ast.parse((source / file).read_bytes()).body, "")):
        old, new = (" ".join(ast.unparse(node).split()) for node in (change.old, change.new))
        yield Mutant(file, change.function, change.old.lineno, number, f"{old}  ->  {new}")


def _changes(body: list[ast.stmt], scope: str) -> Iterator[_Change]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _changes(node.body, f"{scope}{node.name}.")
        elif isinstance(node, ast.FunctionDef):
            for old in (each for statement in node.body for each in _parts(statement)):
                for new in _replacements(old):
                    yield _Change(scope + node.name, old, ast.copy_location(new, old))


def _parts(node: ast.AST) -> Iterator[Any]:
    if not _only_complains(node):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _parts(child)


def _only_complains(node: ast.AST) -> bool:
    """Legal input never reaches an error or a warning, and no case gives illegal input."""
    if isinstance(node, ast.If):
        return all(map(_only_complains, [*node.body, *node.orelse]))
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant) or ast.unparse(node).startswith(_MESSAGES)
    return isinstance(node, ast.Raise | ast.Assert)


def _replacements(node: ast.AST) -> Iterator[Any]:
    def changed(**fields: Any) -> ast.AST:
        vars(twin := copy.copy(node)).update(fields)
        return twin

    match node:
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op) if type(op) in _SWAPS:
            yield changed(op=_SWAPS[type(op)]())
        case ast.Compare(ops=[op]) if type(op) in _SWAPS:
            yield changed(ops=[_SWAPS[type(op)]()])
        case ast.UnaryOp(op=ast.Not() | ast.USub()):
            yield copy.copy(node.operand)
        case ast.Constant(value=bool(value)):
            yield changed(value=not value)
        case ast.Constant(value=int(value) | float(value)):
            yield changed(value=value + 1)
        case ast.Attribute(attr=name, ctx=ast.Load()) if name in _SWAPS:
            yield changed(attr=_SWAPS[name])
        case ast.Call():
            for dropped in (each for each in node.keywords if each.arg not in (None, "name")):
                yield changed(keywords=[each for each in node.keywords if each is not dropped])
        # Without `super()` an object only raises, which any case shows.
        case ast.Expr() | ast.Assign() if "super()" in ast.unparse(node):
            pass
        case ast.Expr(value=ast.Call()):
            yield ast.Pass()
        # Leaving out a step such as `x = f(x)` changes a value, where others would only raise.
        case ast.Assign(targets=[ast.Name(id=name)]) if any(
            isinstance(each, ast.Name) and each.id == name for each in ast.walk(node.value)
        ):
            yield ast.Pass()


def mutated(source: Path, mutant: Mutant) -> str:
    """The text of the mutant's file."""
    tree = ast.parse((source / mutant.file).read_bytes())
    change = list(_changes(tree.body, ""))[mutant.number]

    class Replace(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            return change.new if node is change.old else self.generic_visit(node)

    return ast.unparse(ast.fix_missing_locations(Replace().visit(tree)))
