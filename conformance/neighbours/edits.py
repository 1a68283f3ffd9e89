"""Finds a script's neighbours, and makes one from the edits in its id."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..errors import UsageError
from . import argument_edits, step_edits, tensor_edits
from .contexts import CONTEXTS, LIVES, SETTINGS, Way
from .script import Script
from .source import Layout

_MOST_LIVES = 2


@dataclass(frozen=True)
class Edit:
    label: str  # As an id has it: `x:float16`, `axis=-1`, `in:graph` or `then:reload`.
    change: Callable[[Script], Script]
    keeps: bool = False  # The answer must stay as it is.
    wild: bool = False  # It leaves the values for which a case's formula was written.
    cost: float = 1
    about: str = "(?!)"

    @property
    def target(self) -> str:
        return self.label.partition("=")[0].partition(":")[0]

    def apply(self, script: Script) -> Script:
        return replace(self.change(script), edits=(*script.edits, self.label))


def edits_of(script: Script, backend: str, literals: Sequence[Any] = ()) -> list[Edit]:
    """`literals` are further values to try, such as those in the lines that a change touches."""
    found = list(_ways(script, backend))
    for label, change, keeps, wild in tensor_edits.of(script, backend):
        found.append(Edit(label, change, keeps, wild))
    for label, change, keeps in argument_edits.of(script, literals):
        found.append(Edit(label, change, keeps))
    for label, change, keeps in step_edits.of(script, backend):
        found.append(Edit(label, change, keeps))
    return list({edit.label: edit for edit in found}.values())


def _ways(script: Script, backend: str) -> Iterator[Edit]:
    def each(prefix: str, ways: dict[str, Way], field: str) -> Iterator[Edit]:
        for name, way in ways.items():
            earlier = getattr(script, field)
            if backend in (way.backends or [backend]) and (field == "life" or name not in earlier):
                value = name if field == "context" else (*earlier, name)
                change = functools.partial(replace, **{field: value})
                yield Edit(f"{prefix}:{name}", change, way.keeps, False, way.cost, way.about)

    yield from each("with", SETTINGS, "settings")
    layout = Layout(script)
    if layout.fed and not (script.context or script.life or script.runs_a_model):
        yield from each("in", CONTEXTS, "context")
    if layout.can_live and not script.context and len(script.life) < _MOST_LIVES:
        yield from each("then", LIVES, "life")


def find(script: Script, label: str, backend: str) -> Edit | None:
    """An argument may be given any literal, whether or not a search would try it."""
    offered = next((edit for edit in edits_of(script, backend) if edit.label == label), None)
    target, is_literal, text = label.partition("=")
    if offered or not is_literal:
        return offered
    try:
        change = argument_edits.setting(script, target, argument_edits.read(text))
    except (ValueError, SyntaxError):
        return None
    return change and Edit(label, change)


def applied(script: Script, labels: Iterable[str], backend: str) -> tuple[Script, list[Edit]]:
    done = []
    for label in labels:
        if (edit := find(script, label, backend)) is None:
            targets = dict.fromkeys(each.target for each in edits_of(script, backend))
            raise UsageError(
                f"{script.id} has no edit '{label}' on {backend}. An edit is TARGET:NAME or"
                f" ARGUMENT=LITERAL, and its targets are: {', '.join(targets)}."
            )
        script = edit.apply(script)
        done.append(edit)
    return script, done
