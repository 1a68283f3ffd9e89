"""Exports a model with remedies, and loads it. The cell is judged against the model as it was."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import keras

from .. import trees
from ..paths import Loaded, Path, Subject, path_named
from ..records.observation import Extras
from ..remedy import VIA, Changes, Interface, Remedy, remedies_in, write_note
from . import build
from .replacing import replaced, running_layer


def export(path: Path, subject: Subject) -> None:
    remedies, changes = remedies_in(subject.options, subject.backend, path.name), Changes()
    writer = path_named(subject.options[VIA]) if VIA in subject.options else path
    assert writer.export is not None
    if not remedies:
        return writer.export(subject)
    subject = _rewritten(subject, remedies, changes)
    outputs = names_of_outputs(subject)
    for remedy, interface in _interfaces(subject, remedies):
        subject = interface.subject
        changes.note(remedy.name)
        changes.record |= {**interface.record, "outputs": outputs}
        changes.advice += filter(None, [interface.advice])
        if interface.record:
            changes.inputs = _axes(subject)
    with contextlib.ExitStack() as stack:
        for remedy in remedies:
            subject = replace(subject, options={**subject.options, **remedy.options})
            if remedy.during:
                stack.enter_context(remedy.during())
            # Nothing tells whether these had an effect, unless the remedy has another part.
            if remedy.options or (remedy.during and not (remedy.replaces or remedy.rewrite)):
                changes.note(remedy.name)
            acted = functools.partial(_note_running_layer, changes, remedy)
            stack.enter_context(replaced(remedy.replaces, acted))
        writer.export(subject)
    for remedy in remedies:
        if remedy.edit and remedy.edit(subject.folder / writer.file, subject) is not False:
            changes.note(remedy.name)
    write_note(subject.folder, changes)


def _axes(subject: Subject) -> dict[str, list[int | str]]:
    pairs = zip(subject.names, subject.tensors, strict=True)
    return {name: [a if isinstance(a, int) else a.name for a in t.axes] for name, t in pairs}


def _note_running_layer(changes: Changes, remedy: Remedy) -> None:
    changes.note(remedy.name, *running_layer())


def _fitting(remedy: Remedy, model: Any) -> list[Any]:
    return list(filter(remedy.fits, [model, *build.all_layers(model)])) if remedy.fits else []


def _rewritten(subject: Subject, remedies: list[Remedy], changes: Changes) -> Subject:
    if rewriting := [r for r in remedies if r.rewrite and _fitting(r, subject.model)]:
        subject = replace(subject, model=subject.rebuild())
        if all(tensor.dtype != "string" for tensor in subject.tensors):
            with keras.StatelessScope():  # Exporters want a model that has been called.
                subject.model(build.feed(subject.example), training=False)
    for remedy in rewriting:
        assert remedy.rewrite is not None
        for layer in _fitting(remedy, subject.model):
            remedy.rewrite(layer)
            changes.note(remedy.name, layer.name)
    return subject


def _interfaces(subject: Subject, remedies: list[Remedy]) -> Iterator[tuple[Remedy, Interface]]:
    """Each goes round the one before."""
    for remedy in remedies:
        if remedy.interface and (interface := remedy.interface(subject)):
            subject = interface.subject
            yield remedy, interface


def load(path: Path, subject: Subject) -> Loaded:
    """The artifact, as a function of the original model's inputs."""
    remedies = remedies_in(subject.options, subject.backend, path.name)
    found = [interface for _, interface in _interfaces(subject, remedies)]
    if not found:
        return path.load(subject)
    outer = found[-1].subject
    for each in found:
        outer = replace(outer, inputs=outer.inputs | dict(each.restored))
    loaded, fed = path.load(outer), None

    def call(inputs: Any) -> Any:
        nonlocal fed
        fed = functools.reduce(lambda x, each: each.feed(x), found, inputs)
        return functools.reduce(lambda y, each: each.take(y), reversed(found), loaded.call(fed))

    def examine(inputs: Any) -> Extras:
        return replace(loaded.examine(fed), unoptimised=None) if loaded.examine else Extras()

    takes = dict(zip(outer.names, loaded.inputs or (), strict=False))
    gives = loaded.outputs and outer.pack(loaded.outputs)
    return replace(
        loaded,
        call=call,
        examine=examine,
        inputs=[takes.get(name) for name in subject.names],
        outputs=[gives[name] for name in names_of_outputs(subject)]
        if isinstance(gives, dict)
        else None,
    )


def output_names(model: Any, outputs: Any, inputs: Sequence[str]) -> list[str]:
    """After their keys in a dict, or else their layers. None is named as an input is."""
    count = len(trees.flatten(outputs))
    layers = [y._keras_history.operation.name for y in getattr(model, "outputs", None) or ()]
    if isinstance(outputs, dict) and len(outputs) == count:
        names = sorted(outputs)
    else:
        names = layers if len(set(layers)) == count else [f"output_{n}" for n in range(count)]
    return [f"{name}_output" if name in inputs else name for name in names]


def names_of_outputs(subject: Subject) -> list[str]:
    return output_names(subject.model, subject.outputs, subject.names)
