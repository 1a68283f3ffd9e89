"""Exports a model with remedies. The cell is still judged against the model as it was."""

import contextlib
from dataclasses import replace
from typing import Any

from ..paths import Path, Subject
from ..remedy import Remedy, remedies_in
from . import build


def fitting(remedy: Remedy, model: Any) -> list[Any]:
    return list(filter(remedy.fits, [model, *build.all_layers(model)])) if remedy.fits else []


def export(path: Path, subject: Subject) -> None:
    remedies = remedies_in(subject.options)
    if rewriting := [r for r in remedies if r.rewrite and fitting(r, subject.model)]:
        subject = replace(subject, model=subject.rebuild())
        subject.model(build.feed(subject.example), training=False)  # Exporters want that.
    for remedy in rewriting:
        assert remedy.rewrite is not None
        for layer in fitting(remedy, subject.model):
            remedy.rewrite(layer)
    for remedy in remedies:
        subject = replace(subject, options={**subject.options, **remedy.options})
    assert path.export is not None
    with contextlib.ExitStack() as stack:
        for during in filter(None, (remedy.during for remedy in remedies)):
            stack.enter_context(during())
        path.export(subject)
    for edit in filter(None, (remedy.edit for remedy in remedies)):
        edit(subject.folder / path.file, subject)
