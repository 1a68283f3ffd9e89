"""Calls that need no case: the examples in a docstring, and calls made from a signature."""

import ast
import contextlib
import doctest
import functools
import inspect
import itertools
import re
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np

from ...errors import UsageError, suggest
from ...tasks import Ask, WorkerContext
from ..script import EXAMPLE
from ..tasks import ListExamples
from . import public_api, run

_TENSORS = re.compile(
    r"[xyab]\d?|inputs?|images?|y_true|y_pred|logits|tensor|data|values|query|key|value|xs|arr"
)
_SHAPES = ((3, 4), (2, 6, 4), (2, 6, 8, 3), (2, 4, 6, 4, 3), (5,), (4, 4))
_GUESSES: tuple[Any, ...] = (2, (2, 2), 0.5)
_MOST_CALLS, _MOST_TRIES, _SECONDS = 3, 150, 5


def action(name: str) -> Callable[[], None]:
    found = EXAMPLE.fullmatch(name)
    assert found is not None
    subjects = {each: it for it, each in _subjects().items()}
    if (it := subjects.get(found[2])) is None:
        raise UsageError(f"Keras has no {found[2]}.{suggest(found[2], subjects)}")
    examples = (_in_docstring if found[1] == "docstring" else _from_signature)(it)
    if not 1 <= int(found[3]) <= len(examples):
        raise UsageError(f"{name}: the {found[1]} gives only {len(examples)} examples.")
    return functools.partial(_perform, it, examples[int(found[3]) - 1])


def list_examples(task: ListExamples, context: WorkerContext) -> dict[str, list[str]]:
    run.prepare(context.scratch)
    owners = {function.partition(":")[2].partition(".")[0] for function in task.functions}
    found = {}
    with run.sandbox(context.scratch):
        for it, name in _subjects().items():
            # An op has a class of the same name in capitals, and a function in each backend.
            if it.__name__ in owners or (
                inspect.isfunction(it) and it.__name__.replace("_", "") in map(str.lower, owners)
            ):
                context.announce("run")
                counts = {"docstring": _in_docstring(it), "signature": _from_signature(it)}
                found[name] = [
                    f"{kind}/{name}[{number + 1}]"
                    for kind, examples in counts.items()
                    for number in range(len(examples))
                ]
    return found


def list_public(task: Ask, context: WorkerContext) -> set[str]:
    """Without their modules, since a name may move."""
    return {name.rpartition(".")[2] for name in _subjects().values()}


@functools.cache
def _subjects() -> dict[Any, str]:
    named = {it: name.removeprefix("keras.") for it, name in public_api.names().items()}
    return {it: n for it, n in named.items() if n.partition(".")[0] in public_api.NAMESPACES}


def _perform(it: Any, statements: tuple[str, ...], *, strict: bool = False) -> None:
    """Docstrings leave names undefined, so a statement that fails does not stop the next."""
    scope = {**vars(keras.layers), **vars(inspect.getmodule(it)), **run.namespace()}
    scope |= {"backend": keras.backend, "it": it, "rng": np.random.default_rng(0)}
    for statement in statements:
        with contextlib.nullcontext() if strict else contextlib.suppress(Exception):
            exec(statement, scope)


@functools.cache
def _in_docstring(it: Any) -> list[tuple[str, ...]]:
    text, found = inspect.getdoc(it) or "", []
    with contextlib.suppress(ValueError):  # Its indentation may not be doctest's.
        statements = [example.source for example in doctest.DocTestParser().get_examples(text)]
        found.append(tuple(statements))
    for block in re.findall(r"```(?:python)?\n(.*?)```", text, re.DOTALL):
        found.append(tuple(re.split(r"\n(?=[A-Za-z_@])(?<!:\n)", textwrap.dedent(block))))
    return [each for each in found if it.__name__ in "".join(each)]


@functools.cache
def _from_signature(it: Any) -> list[tuple[str, ...]]:
    """The first few guesses that run."""
    found: list[tuple[str, ...]] = []
    for guess in itertools.islice(_guesses(it), _MOST_TRIES):
        run.start_afresh(trains=False)
        attempt = functools.partial(_perform, it, (guess,), strict=True)
        if not run.execute("attempt()", {"attempt": attempt}, _SECONDS):
            found.append((guess,))
        if len(found) == _MOST_CALLS:
            break
    return found


def _guesses(it: Any) -> Iterator[str]:
    stages = [it]
    if inspect.isclass(it):
        later = [n for n in ("update_state", "call", "__call__") if hasattr(it, n)]
        stages += [getattr(it, name) for name in later[:1]]
    required = [_required(stage) for stage in stages]
    for made in _made_in_docstring(it) if len(stages) > 1 else ():
        yield from (made + calls for calls in _calls(it, required[1:]))
    yield from (f"it{calls}" for calls in _calls(it, required))


def _made_in_docstring(cls: Any) -> Iterator[str]:
    """An example often makes a layer and never calls it. No guess would give it such arguments."""
    for statements in _in_docstring(cls):
        with contextlib.suppress(SyntaxError):
            calls = (
                n for n in ast.walk(ast.parse("\n".join(statements))) if isinstance(n, ast.Call)
            )
            own = (n for n in calls if ast.unparse(n.func).rpartition(".")[2] == cls.__name__)
            yield from map(ast.unparse, itertools.islice(own, 1))


def _calls(it: Any, required: list[list[str]]) -> Iterator[str]:
    """The source of one list of arguments for each list of names."""
    others = [name for names in required for name in names if not _TENSORS.fullmatch(name)]
    options = [[*map(repr, _choices(it, name)), "{x}", "{indices}"] for name in others]
    for chosen in itertools.product(*options):
        for shape, dtype in [*((shape, "float32") for shape in _SHAPES), (_SHAPES[0], "int32")]:
            low, high = (0.1, 0.9) if dtype == "float32" else (1, 9)
            x = f'rng.uniform({low}, {high}, {shape}).astype("{dtype}")'
            indices = f'rng.integers(0, 2, {shape[:1]}).astype("int32")'
            values = [each.replace("{x}", x).replace("{indices}", indices) for each in chosen]
            given = dict(zip(others, values, strict=True))
            yield "".join(f"({', '.join(given.get(n, x) for n in ns)})" for ns in required)


def _choices(it: Any, name: str) -> list[Any]:
    known = [value for value in public_api.choices(it, name) if value is not None]
    return [*known[:2], *_GUESSES]


def _required(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    plain = (p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD))
    return [p.name for p in plain if p.default is p.empty and p.name != "self"]
