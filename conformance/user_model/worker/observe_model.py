"""Runs one cell of a user's model: at its sizes, in its other uses, and on the whole example."""

import functools
import itertools
from dataclasses import replace
from pathlib import Path

from ...paths import Role, Subject, path_named
from ...records.observation import Failure, Observation
from ...remedy import VIA, remedies_in
from ...tasks import WorkerContext
from ...worker import remedied
from ...worker.attempt import attempt
from ...worker.observe import observe
from ...worker.seeded_model import SeededModel
from ..profile import read_profile
from ..tasks import ObserveModel
from . import other_uses
from .compare_rows import compare_rows
from .example_batches import Batches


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
        plain = path.script(replace(subject, options={**subject.options, "call": "plain"})).prepare
        seen = replace(seen, export_call=tuple(lines[: last + 1]), has_arguments=plain != lines)
    if profile.decisions and VIA in subject.options:  # A conversion keeps what its source froze.
        source = attempt("load", remedied.load, path_named(subject.options[VIA]), subject)
        seen = seen if isinstance(source, Failure) else replace(seen, freezes=tuple(source.freezes))
    frozen = [d for d in profile.decisions if ("sizes" if d.dims else "values") in seen.freezes]
    if any(
        each.keeps_branches for each in remedies_in(subject.options, subject.backend, path.name)
    ):
        frozen = [each for each in frozen if not each.is_branch]
        others = other_uses.on_other_sides(seeded, subject, path.name, profile.decisions)
        seen = replace(seen, uses=list(others))
    seen = replace(seen, doubts=list(map(str, frozen)))
    if path.role is Role.REFERENCE:
        seen = replace(seen, uses=list(other_uses.with_padding(seeded)))
    elif path.role is Role.RELOAD and not task.runner.origin:
        optional = other_uses.without_optional_inputs(seeded, subject, path.name, profile)
        seen = replace(seen, uses=[*optional, *other_uses.plain_load(profile)])
    compares = path.role in (Role.COPY, Role.RELOAD) or (
        path.role is Role.REFERENCE and task.example.expected
    )
    if not (profile.example_keys and compares and any(call.outputs for call in seen.calls)):
        return seen
    batches = Batches(profile, task.example, seen.declared_inputs or [])
    if batches.is_resized and task.example.expected:
        doubt = "--expected holds outputs for other sizes than the file takes"
        seen = replace(seen, doubts=[*seen.doubts, doubt])
    if isinstance(loaded := attempt("load", remedied.load, path, subject), Failure):
        return replace(seen, failure=loaded)
    calls = itertools.count()

    def call(inputs: object) -> object:
        nonlocal loaded
        context.announce("run")  # Each batch has the whole time limit.
        if seeded.has_state and next(calls) % seeded.repeat == 0:  # Loading resets an artifact.
            loaded = remedied.load(path, subject)
        assert not isinstance(loaded, Failure)
        return loaded.call(inputs)

    return compare_rows(seeded, call, batches, profile, seen)
