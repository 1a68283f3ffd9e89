"""Runs one cell of a user's model: at its sizes, in its other uses, and on the whole example."""

import functools
from dataclasses import replace
from pathlib import Path

from ...paths import Role, Subject, path_named
from ...records.observation import Failure, Observation
from ...tasks import WorkerContext
from ...worker.attempt import attempt
from ...worker.observe import observe
from ...worker.seeded_model import SeededModel
from ..profile import read_profile
from ..tasks import ObserveModel
from . import other_uses
from .compare_rows import Batches, compare_rows


def observe_model(task: ObserveModel, context: WorkerContext) -> Observation:
    return observe(task, context, functools.partial(_go_on, task, context))


def _go_on(
    task: ObserveModel,
    context: WorkerContext,
    seeded: SeededModel,
    subject: Subject,
    seen: Observation,
) -> Observation:
    path, profile = path_named(task.runner.path), read_profile(Path(task.sources[0].folder))
    if task.exports and not path.is_keras:
        lines = path.script(subject).prepare
        last = max((at for at, line in enumerate(lines) if "export(" in line), default=len(lines))
        seen = replace(seen, export_call=tuple(lines[: last + 1]))
    if path.role is Role.REFERENCE:
        seen = replace(seen, uses=list(other_uses.with_padding(seeded)))
    elif path.role is Role.RELOAD and not task.runner.origin:
        optional = other_uses.without_optional_inputs(seeded, subject, path.name, profile)
        seen = replace(seen, uses=[*optional, *other_uses.plain_load(profile)])
    compares = path.role in (Role.COPY, Role.RELOAD) or (
        path.role is Role.REFERENCE and task.example.expected
    )
    if not (profile.example_keys and compares and seen.calls and seen.calls[0].outputs):
        return seen
    batches = Batches(profile, task.example)
    if not _takes(seen, batches):
        return seen
    if isinstance(loaded := attempt("load", path.load, subject), Failure):
        return replace(seen, failure=loaded)

    def call(inputs: object) -> object:
        context.announce("run")  # Each batch has the whole time limit.
        return loaded.call(inputs)

    return compare_rows(seeded, call, batches, profile, seen)


def _takes(seen: Observation, batches: Batches) -> bool:
    """An artifact that is static may be for other sizes than the example has."""
    return all(
        declared in (None, size)
        for spec, shape in zip(seen.declared_inputs or [], batches.shapes, strict=False)
        for declared, size in zip((spec and spec.shape) or (), (batches.size, *shape), strict=False)
    )
