"""The `when` of a ledger entry: a Python expression over a case's arguments and sizes."""

import ast
import functools
from collections.abc import Iterable
from typing import Any

import simpleeval

from ..cases.case_info import CaseInfo
from ..cases.tensors import BATCH


def numbers(value: Any) -> list[float]:
    """An argument may be one number, a nested tuple of them, or neither."""
    if isinstance(value, tuple):
        return [number for part in value for number in numbers(part)]
    return [value] if isinstance(value, int | float) and not isinstance(value, bool) else []


Refused = simpleeval.InvalidExpression
FUNCTIONS: dict[str, Any] = {
    "largest": lambda value: max(numbers(value), default=0),
    "smallest": lambda value: min(numbers(value), default=0),
    "per_axis": lambda value, axes: value if isinstance(value, tuple) else (value,) * len(axes),
    **{function.__name__: function for function in (any, all, len, zip, min, max, abs, str)},
}


@functools.cache
def parse(expression: str) -> ast.expr:
    """Raises `SyntaxError`, also for what the evaluator would refuse later."""
    tree = ast.parse(expression.strip(), mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute | ast.Lambda | ast.NamedExpr):
            raise SyntaxError(f"'{ast.unparse(node)}' is not allowed")
        if isinstance(node, ast.Call) and ast.unparse(node.func) not in FUNCTIONS:
            raise SyntaxError(f"the functions are {', '.join(FUNCTIONS)}")
    return tree


def names(case: CaseInfo, sizes: dict[str, int] | None) -> dict[str, Any]:
    sizes = sizes or case.sizes[0]
    return {
        **sizes,
        **case.args,
        "variant": case.variant,
        "sizes": tuple(size for name, size in sizes.items() if name != BATCH),
        "traced_sizes": tuple(size for name, size in case.sizes[0].items() if name != BATCH),
        "traced": sizes == case.sizes[0],
    }


class _Names(dict[str, Any]):
    def __missing__(self, name: str) -> None:
        return None  # One entry may span grids that vary different arguments.


def holds(expression: str, case: CaseInfo, sizes: dict[str, int] | None) -> bool:
    evaluator = simpleeval.EvalWithCompoundTypes(functions=dict(FUNCTIONS))
    evaluator.names = _Names(names(case, sizes))
    return bool(evaluator.eval(expression, previously_parsed=parse(expression)))


def unknown_names(expression: str, cases: Iterable[CaseInfo]) -> tuple[set[str], set[str]]:
    """The names in the expression that none of the cases has, and the names that they do have."""
    nodes = [node for node in ast.walk(parse(expression)) if isinstance(node, ast.Name)]
    bound = {node.id for node in nodes if isinstance(node.ctx, ast.Store)}
    offered = {BATCH}.union(*(names(case, None) for case in cases))
    return {node.id for node in nodes} - bound - offered - FUNCTIONS.keys(), offered
