"""What a remedy is, and how remedies are found. Only `export` and `check`'s advice use them."""

import functools
import pathlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import msgspec

from .cases.ids import matches
from .errors import UsageError, suggest
from .plugins import members

OPTION = "remedy"  # As in `torch/onnx_legacy[remedy=pooling+ports]`.
ALL = "all"
VIA = "via"  # The option that names the path whose file a remedy `converts`.


@dataclass(frozen=True)
class Interface:
    """A model with other inputs or outputs than the original, and how to use it in its place."""

    subject: Any  # The `Subject` to export. Its inputs and outputs are dicts, by name.
    feed: Callable[[Any], Any]  # From the original's inputs to its own.
    take: Callable[[Any], Any]  # From its outputs to the original's.
    record: Mapping[str, Any]  # What the export's record says about it.
    advice: str  # The same in a sentence.
    # By name, the inputs that the remedy's `edit` turns back into the original's.
    restored: Mapping[str, Any] = field(default_factory=dict)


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
    # Gets the artifact and the `Subject`. It returns False if it found nothing to change.
    edit: Callable[[pathlib.Path, Any], bool | None] | None = None
    always: bool = False  # It is part of what `export` promises, and is never left out.
    # Functions to swap during the export, by name: `torch.sort`, or `backend.nn.conv` for one of
    # Keras's backend. Each gets the original and its arguments, and may return `NotImplemented`.
    replaces: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    # Gets the `Subject`, and returns `None` if its inputs and outputs can stay as they are.
    interface: Callable[[Any], Interface | None] | None = None
    converts: str = ""  # The format that it makes its runners' own from, in its `edit`.
    asked_by: str = ""  # The flag without which `export` writes no file that needs it.
    instead_of: str = ""  # The remedy that is left out where this one is applied.
    keeps_branches: bool = False  # With it, the file freezes no truth value of the user's code.


@dataclass(frozen=True)
class Wishes:
    """What `export` knows and a `Subject` does not. It lies in the artifact's folder."""

    FILE: ClassVar[str] = "wishes.json"

    # By the output's name: for each axis, the dimension that it equalled at every size.
    output_axes: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    weights_file: str = ""  # What an ONNX file's external data will be called.


@dataclass
class Changes:
    """What the remedies did to one export. It lies in the artifact's folder."""

    FILE: ClassVar[str] = "changes.json"

    layers: dict[str, list[str]] = field(default_factory=dict)  # By each remedy that acted.
    record: dict[str, Any] = field(default_factory=dict)  # The rest is from each `Interface`.
    advice: list[str] = field(default_factory=list)
    inputs: dict[str, list[int | str]] = field(default_factory=dict)  # Their axes, by name.

    def note(self, remedy: str, *layers: str) -> None:
        self.layers[remedy] = list(dict.fromkeys([*self.layers.get(remedy, ()), *layers]))


Note = TypeVar("Note", Wishes, Changes)


def write_note(folder: pathlib.Path, note: Wishes | Changes) -> None:
    (folder / note.FILE).write_bytes(msgspec.json.encode(note))


def read_note(folder: pathlib.Path, kind: type[Note]) -> Note:
    file = folder / kind.FILE
    return msgspec.json.decode(file.read_bytes(), type=kind) if file.exists() else kind()


@functools.cache
def all_remedies() -> dict[str, Remedy]:
    """In the order in which they are applied."""
    found = members("conformance.remedies", Remedy)
    return {r.name: r for r in sorted(found, key=lambda r: (r.converts, r.always, r.name))}


def offered(backend: str, path: str) -> list[Remedy]:
    found = all_remedies().values()
    return [each for each in found if any(matches(p, f"{backend}/{path}") for p in each.runners)]


def remedies_in(options: Mapping[str, str], backend: str = "", path: str = "") -> list[Remedy]:
    """`all` stands for those that are offered to this runner, and that need not be asked for."""
    names = options[OPTION].split("+") if OPTION in options else []
    for name in (name for name in names if name not in (*all_remedies(), ALL)):
        raise UsageError(f"No remedy is called '{name}'.{suggest(name, all_remedies())}")
    if ALL in names:
        every = offered(backend, options.get(VIA, path)) if path else all_remedies().values()
        names += (each.name for each in every if not (each.asked_by or each.converts))
    chosen = [each for name, each in all_remedies().items() if name in names]
    return [each for each in chosen if all(other.instead_of != each.name for other in chosen)]
