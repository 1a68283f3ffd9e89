"""Turns the functions that a runner calls into the lines of its script, so each is written once.

A *step* is a short function that uses only its parameters, `np` and what it imports itself. The
worker calls it, and `inline` or `expression` writes its body into the script. Longer functions go
into the script whole, through `source_of`.
"""

import ast
import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any

Step = Callable[..., Any]


class Source(str):
    """Code that is written into a script as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


FLAT_X = Source("keras.tree.flatten(x)")


def source_of(*functions: Step) -> list[str]:
    """The definitions of these functions, which may call each other but nothing else of ours."""
    return [ast.unparse(_parse(function)) for function in functions]


def inline(step: Step, into: str = "", /, **arguments: Any) -> list[str]:
    """The step's body as lines of a script. What it returns is assigned to the variable `into`.

    Each of the `arguments` is written as its `repr`. Any other parameter keeps its name, so the
    script must have a variable of that name. A plain `import` is dropped, and belongs in
    `Script.imports`. A `from ... import` stays.
    """
    lines: list[str] = []
    for statement in _body(step, arguments):
        if isinstance(statement, ast.Return) and statement.value:
            result = ast.unparse(statement.value)
            return lines if result == into else [*lines, f"{into} = {result}"]
        lines += filter(None, ast.unparse(statement).split("\n"))
    return lines


def expression(step: Step, /, **arguments: Any) -> Source:
    """Like `inline`, for a step that does nothing but return a value."""
    match _body(step, arguments):
        case [ast.Return(value=ast.expr() as value)]:
            return Source(ast.unparse(value))
    raise TypeError(f"{step.__name__} must consist of one `return`. Use `inline` or `source_of`.")


def _parse(function: Step) -> ast.FunctionDef:
    """Annotations are removed, since a script does not import the names in them."""
    (definition,) = ast.parse(inspect.getsource(function)).body
    assert isinstance(definition, ast.FunctionDef)
    for node in ast.walk(definition):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    return definition


def _body(step: Step, arguments: Mapping[str, Any]) -> list[ast.stmt]:
    inspect.signature(step).bind_partial(**arguments)  # Raises if a name is misspelt.
    definition = _FillIn(arguments).visit(_parse(step))
    body = definition.body[1:] if step.__doc__ else definition.body
    return [statement for statement in body if not isinstance(statement, ast.Import)]


class _FillIn(ast.NodeTransformer):
    """Puts values in the place of parameters, and tidies the code as a person would."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self.arguments = arguments

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id not in self.arguments:
            return node
        return _FillIn({}).visit(ast.parse(repr(self.arguments[node.id]), mode="eval").body)

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        """Of an `if` on a parameter, only the branch that is taken remains."""
        self.generic_visit(node)
        if isinstance(node.test, ast.Constant):
            return node.body if node.test.value else node.orelse
        return node

    def visit_keyword(self, node: ast.keyword) -> ast.AST | list[ast.keyword]:
        """`**options` becomes one keyword argument for each option."""
        if node.arg or not isinstance(node.value, ast.Name) or node.value.id not in self.arguments:
            return self.generic_visit(node)
        options = self.arguments[node.value.id]
        return [ast.keyword(name, _FillIn(options).visit(ast.Name(name))) for name in options]

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        raise TypeError("A step cannot hold an f-string. Pass the text in, or use `source_of`.")

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        """Strings get double quotes, like those in the rest of a script."""
        if isinstance(node.value, str):
            return ast.Name(json.dumps(node.value, ensure_ascii=False))
        return node
