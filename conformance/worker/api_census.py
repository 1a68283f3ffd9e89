"""The tasks behind `coverage`: Keras's layers, arguments and ops, and which of them cases use."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..cases import ids
from ..cases.case_files import load

_ABSTRACT = ("Layer", "Wrapper")


@dataclass(frozen=True)
class Offered:
    """Each public layer class, with the arguments of its constructor and its call."""

    def perform(self, bench: object) -> dict[str, list[str]]:
        from .layer_index import public_layers

        classes = {cls.__name__: cls for cls in public_layers().values()}
        return {
            name: list(dict.fromkeys([*_named(cls.__init__), *_named(cls.call)[1:]]))
            for name, cls in sorted(classes.items())
            if name not in _ABSTRACT
        }


@dataclass(frozen=True)
class OfferedOps:
    """Each public function of `keras.ops`, once."""

    def perform(self, bench: object) -> list[str]:
        from .layer_index import name_of, public_ops

        return sorted(set(map(name_of, public_ops().values())))


@dataclass(frozen=True)
class Used:
    """For each case: its layers, and as `Layer.argument`, what it does not leave at its default."""

    folders: tuple[str, ...]
    cases: tuple[str, ...]

    def perform(self, bench: object) -> dict[str, set[str]]:
        grids = load(self.folders)
        return {name: set(_uses(ids.parse(name, grids))) for name in self.cases}


def _uses(case: Any) -> Iterator[str]:
    from .build_recorder import given_arguments, record
    from .layer_index import name_of

    for call in record(case).calls:
        if case.grid.op:  # Only its own op counts: another may be there to feed it.
            if inspect.isfunction(call.target) and call.target is _own_op(case):
                yield name_of(call.target)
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


def _own_op(case: Any) -> Any:
    from .layer_index import public_ops

    name = case.grid.name.rpartition("/")[2]
    return public_ops().get(f"ops.{name}") or public_ops().get(f"ops.image.{name}")


def _named(function: Any) -> list[str]:
    parameters = list(inspect.signature(function).parameters.values())[1:]
    return [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
