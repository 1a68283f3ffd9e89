"""The tasks behind `coverage`: Keras's layers, arguments and ops, and which of them cases use."""

import inspect
from collections.abc import Iterable, Iterator
from typing import Any

import keras

from ..cases import ids
from ..cases.case import Case
from ..cases.grid import Kind
from ..tasks import Ask, ListOwnLayers, ListUses, WorkerContext
from . import build
from .build_recorder import given_arguments, is_default, record
from .case_loader import load
from .layer_index import name_of, public_layers, public_ops
from .training_api import main_names, public_objects

_ABSTRACT = ("Layer", "Wrapper")


def list_layers(task: Ask, context: WorkerContext) -> dict[str, list[str]]:
    return _with_arguments(cls for cls in public_layers().values() if cls.__name__ not in _ABSTRACT)


def list_own_layers(task: ListOwnLayers, context: WorkerContext) -> dict[str, list[str]]:
    load(task.sources)
    return _with_arguments(
        cls
        for cls in _subclasses(keras.layers.Layer)
        if not (cls.__module__.startswith(("keras.", "conformance.")) or cls.__name__[0] == "_")
        and cls.call is not keras.layers.Layer.call
    )


def _subclasses(cls: Any) -> Iterator[Any]:
    for each in cls.__subclasses__():
        yield each
        yield from _subclasses(each)


def _with_arguments(classes: Iterable[Any]) -> dict[str, list[str]]:
    def arguments(cls: Any) -> list[str]:
        is_inherited = cls.__init__ is keras.layers.Layer.__init__
        made_with = [] if is_inherited else _named(cls.__init__)[1:]
        return list(dict.fromkeys([*made_with, *_named(cls.call)[2:]]))

    return dict(sorted((cls.__name__, arguments(cls)) for cls in classes))


def list_ops(task: Ask, context: WorkerContext) -> dict[str, list[str]]:
    return dict(sorted((name_of(op), _named(op)) for op in public_ops().values()))


def list_training_api(task: Ask, context: WorkerContext) -> dict[str, list[str]]:
    objects = {main_names()[alias]: member for alias, member in public_objects().items()}
    return {name: list(_parameters(objects[name])) for name in sorted(objects)}


def list_uses(task: ListUses, context: WorkerContext) -> dict[str, set[str]]:
    grids = load(task.sources)
    return {name: set(_uses(ids.parse(name, grids))) for name in task.cases}


def _uses(case: Case) -> Iterator[str]:
    if case.grid.kind is Kind.ROUTINE:
        yield from _routine_uses(case)
        return
    for call in record(case).calls:
        # Only the case's own op counts, since other ops may just prepare its input.
        if case.grid.kind is Kind.OP:
            if inspect.isfunction(call.target) and call.target is _own_op(case):
                yield (name := name_of(call.target))
                yield from (f"{name}.{argument}" for argument in given_arguments(call))
            continue
        if inspect.isclass(call.target):
            name = call.target.__name__
            yield name
            # What a layer passes to the layers inside it is not a choice of the case.
            given = given_arguments(call) if call.direct or name == "InputLayer" else {}
        elif hasattr(call.target, "weights") and not call.method:
            name, given = type(call.target).__name__, given_arguments(call)
            given |= dict.fromkeys(["training"] if case.training else [])
            if any(name.startswith("mask") for name in case.variant):
                given["mask"] = None
        else:
            continue
        yield from (f"{name}.{argument}" for argument in given)


def _routine_uses(case: Case) -> Iterator[str]:
    """A routine is not run for this. It passes its inputs and arguments on under their names."""
    given = build.arguments(case)
    for alias in case.ask(case.grid.about):
        if (member := public_objects().get(alias) or public_layers().get(alias)) is None:
            continue
        yield (name := main_names().get(alias, alias))
        for argument, default in _parameters(member).items():
            is_required = default is inspect.Parameter.empty
            if is_required or not is_default(given.get(argument, default), default):
                yield f"{name}.{argument}"


def _parameters(member: Any) -> dict[str, Any]:
    """With their defaults. Some classes choose a backend's own subclass in `__new__`."""
    function = member.__init__ if inspect.isclass(member) else member
    parameters = inspect.signature(function).parameters
    return {name: parameters[name].default for name in _named(function) if name != "self"}


def _own_op(case: Case) -> Any:
    name = case.grid.name.rpartition("/")[2]
    return public_ops().get(f"ops.{name}") or public_ops().get(f"ops.image.{name}")


def _named(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
