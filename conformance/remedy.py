"""What a remedy is, and how remedies are found. Only `export` and `check`'s advice use them."""

import functools
import pathlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from .errors import UsageError, suggest
from .plugins import members

OPTION = "remedy"  # As in `torch/onnx_legacy[remedy=windows+ports]`.


@dataclass(frozen=True)
class Remedy:
    """A way round an export's fault. The controller imports these, so import frameworks inside."""

    name: str
    change: str  # What it does, in a few words for the user.
    cures: Sequence[str]  # Ids in the ledger.
    runners: Sequence[str]  # Patterns.
    # The ids of built-in cases that fail on its first runner without it, and pass with it.
    cases: Sequence[str]
    # Whether it has something to do for this layer or model. Without this, it always has.
    fits: Callable[[Any], bool] | None = None
    # Makes a layer that fits compute the same in another way. It gets a layer of a copy.
    rewrite: Callable[[Any], None] | None = None
    options: Mapping[str, str] = field(default_factory=dict)  # Of the path.
    # Sets the exporter up, for the length of the block.
    during: Callable[[], AbstractContextManager[object]] | None = None
    edit: Callable[[pathlib.Path, Any], None] | None = None  # Gets the artifact and the `Subject`.
    always: bool = False  # It is part of what `export` promises, and is never left out.


@functools.cache
def all_remedies() -> dict[str, Remedy]:
    found = members("conformance.remedies", Remedy)
    return {remedy.name: remedy for remedy in sorted(found, key=lambda r: (r.always, r.name))}


def remedies_in(options: Mapping[str, str]) -> list[Remedy]:
    names = options[OPTION].split("+") if OPTION in options else []
    for name in (name for name in names if name not in all_remedies()):
        raise UsageError(f"No remedy is called '{name}'.{suggest(name, all_remedies())}")
    return [all_remedies()[name] for name in names]
