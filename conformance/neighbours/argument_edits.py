"""Edits of the arguments that are no tensors, given or left at their defaults."""

import ast
import functools
import keyword
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import trees
from .script import Array, Code, Script, Step

LARGEST = 2**31 - 1
# These name a file, or only say what to print.
_LEFT_ALONE = ("name", "verbose", "filepath", "path")
Offer = tuple[str, Callable[[Script], Script], bool]  # The label, the change, and whether it keeps.


def of(script: Script, literals: Sequence[Any]) -> Iterator[Offer]:
    whole_numbers = []
    for target, (step, name) in _targets(script).items():
        value = step.arguments[name]
        if type(value) is int and name in step.given and name != "seed":
            whole_numbers.append((step, name))
        of_its_type = [each for each in literals if value is None or type(each) is type(value)]
        for other in (*_literals(value), *step.choices.get(name, ()), *of_its_type):
            text = other if _is_word(other) else repr(other).replace(", ", ",")
            if repr(other) != repr(value) and "~" not in text:
                is_same = isinstance(value, list | tuple) and other in (list(value), tuple(value))
                yield f"{target}={text}", functools.partial(_set, step, name, other), is_same
        for label, other, keeps in _forms(value, is_function=step.kind == "function"):
            yield f"{target}:{label}", functools.partial(_set, step, name, other), keeps
        if value is None:
            for label, array in _like_an_input(script, step):
                yield f"{target}:{label}", functools.partial(_feed, step, name, array), False
        if name in step.given and name in step.defaults and name not in step.positional:
            yield f"{target}:default", functools.partial(_unset, step, name), False
    for number in (1, 2) if len(whole_numbers) > 1 else ():
        yield f"all:numbers_{number}", functools.partial(_set_all, whole_numbers, number), False


def read(text: str) -> Any:
    """The value in a label. As in a case's id, a word needs no quotes."""
    return text if _is_word(text) else ast.literal_eval(text)


def in_capitals(script: Script) -> set[str]:
    """The labels that only write an argument's word in capitals, as `padding=SAME` does."""
    return {
        f"{target}={value.upper()}"
        for target, (step, name) in _targets(script).items()
        if isinstance(value := step.arguments[name], str)
    }


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and value.isidentifier() and not keyword.iskeyword(value)


def setting(script: Script, target: str, value: Any) -> Callable[[Script], Script] | None:
    found = _targets(script).get(target)
    return found and functools.partial(_set, *found, value)


def _targets(script: Script) -> dict[str, tuple[Step, str]]:
    """An argument goes by its name alone, unless two steps have that name."""
    pairs = [
        (title, step, name)
        for title, step in script.titled()
        for name in {**step.given, **step.defaults}
        if name not in _LEFT_ALONE
    ]
    counts = Counter(name for _, _, name in pairs) + Counter(list(script.arrays))
    return {name if counts[name] == 1 else f"{t}.{name}": (step, name) for t, step, name in pairs}


def _literals(value: Any) -> list[Any]:
    if value is None:
        return [0, 1, -1, 2, 0.5, True, (0, 1), ()]
    if isinstance(value, bool):
        return [not value, None]
    if isinstance(value, int):
        near = [0, 1, -1, 2, -2, value + 1, value - 1, 2 * value + 1]
        return [*near, (value,), [value, value + 1], float(value), None, LARGEST]
    if isinstance(value, float) and np.isfinite(value):
        floats = [0.0, 1.0, 1, -value, -1.0, value * 2, value / 2, 1e-12, 1e4]
        return [*floats, [value], (value / 2, value), None]
    if isinstance(value, str):
        return [value.upper(), None]
    if not (isinstance(value, list | tuple) and value and _is_literal(value)):
        return [None]
    kind = type(value)
    found = [(tuple if kind is list else list)(value), value[::-1], value[0], value[:1], value[:-1]]
    found += [kind([*value, value[-1]]), kind(), None]
    if all(type(each) in (int, float) for each in value):
        found += [kind(each + step for each in value) for step in (1, -1)]
        found += [kind(-1 - each for each in value), kind(0 * each + 1 for each in value)]
        found += [kind([number, *value[1:]]) for number in (0, 1, -1, None)]
        found += [kind([*value[:-1], number]) for number in (0, 1, -1, None)]
    return found


def _forms(value: Any, *, is_function: bool) -> Iterator[tuple[str, Any, bool]]:
    """Other types for the same value, and cuts of a structure that holds tensors or objects."""
    leaves = trees.flatten(value)
    if leaves and all(type(leaf) in (bool, int, float) and np.isfinite(leaf) for leaf in leaves):
        kinds = {bool: "bool_", int: "int64", float: "float64"}
        yield "numpy", trees.map_leaves(lambda v: Code(f"np.{kinds[type(v)]}({v!r})"), value), True
        if not isinstance(value, bool | dict):
            yield "array", Code(f"np.array({value!r})"), False
            yield "tensor", Code(f"ops.convert_to_tensor({value!r})"), False
    if isinstance(value, dict):
        for key in (key for key in value if str(key).isidentifier() or isinstance(key, int)):
            yield f"without_{key}", {k: v for k, v in value.items() if k != key}, False
        yield "reversed", dict(reversed(value.items())), True
        yield "list", list(value.values()), False
    elif isinstance(value, list | tuple) and value and not _is_literal(value):
        kind = type(value)
        yield "tuple" if kind is list else "list", (tuple if kind is list else list)(value), True
        yield from (("reversed", value[::-1], False), ("first", value[0], False))
        yield from (("shorter", value[:-1], False), ("longer", kind([*value, value[-1]]), False))
        yield "last_none", kind([*value[:-1], None]), False
        yield "dict", {f"key{index}": each for index, each in enumerate(value)}, False
    elif isinstance(value, Code) and not is_function:
        yield from (("in_list", [value], False), ("in_dict", {"key": value}, False))


def _like_an_input(script: Script, step: Step) -> Iterator[tuple[str, Array]]:
    """What is `None` by default is often a mask or weights."""
    own = [script.arrays[name] for name in script.arrays if name in step.mentions]
    if not own or step.kind == "constructor":
        return
    shape = own[0].values.shape
    for label, axes in {"all": shape, "rows": shape[:1], "steps": shape[:-1]}.items():
        if label != "steps" or len(shape) > 2:
            counted = np.arange(int(np.prod(axes))).reshape(axes)
            yield f"mask_of_{label}", Array(np.asarray(counted % 3 != 1), own[0].holder)
            weights = np.asarray((counted + 1) % 4 / 2, "float32")
            yield f"weights_of_{label}", Array(weights, own[0].holder)


def _is_literal(value: Any) -> bool:
    return all(isinstance(leaf, bool | int | float | str | None) for leaf in trees.flatten(value))


def _same_step(script: Script, step: Step) -> Step:
    return next(each for each in script.steps if each.name == step.name)


def _set(step: Step, name: str, value: Any, script: Script) -> Script:
    step = _same_step(script, step)
    return script.with_step(step, step.with_argument(name, value))


def _set_all(places: Sequence[tuple[Step, str]], value: int, script: Script) -> Script:
    for step, name in places:
        script = _set(step, name, value, script)
    return script


def _unset(step: Step, name: str, script: Script) -> Script:
    given = {key: value for key, value in step.given.items() if key != name}
    return script.with_step(step, replace(step, given=given))


def _feed(step: Step, name: str, array: Array, script: Script) -> Script:
    variable = f"new_{name}"
    return _set(step, name, Code(variable), script.with_arrays({variable: array}))
