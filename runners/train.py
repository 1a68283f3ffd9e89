"""Computes the loss and its gradients, then checks that an export keeps what `fit` has learnt."""

from dataclasses import replace
from typing import Any

import numpy as np

from conformance import Cost, Extras, Loaded, Path, Scene, Script, Subject, to_outputs, trees
from conformance.judge.compare import Reference
from conformance.paths import Role, path_named
from conformance.records.observation import Failure, Output, Pair
from conformance.records.spread import MOVES, nudged, with_spread
from conformance.worker.attempt import attempt

from ._gradients import fit_briefly, make_probe, pattern, slopes, step
from ._source import source_of

_DIFFERENCES, _TRAINED = "finite differences", "the trained model, against its {}"
_EXPORTS = {"torch": "onnx", "jax": "onnx", "tensorflow": "saved_model"}
_RELOAD = "keras_file"


def load(subject: Subject) -> Loaded:
    probe = make_probe(subject.model, subject.example, subject.training)

    def examine(inputs: Any) -> Extras:
        by_gradient, by_differences, doubt = slopes(probe, inputs)
        actual = [Output("", "float32", by_gradient)]
        # Differences of float32 losses have about the precision of float16.
        pairs = [
            Pair(_DIFFERENCES, actual, [Output("", "float32", by_differences, doubt)], "float16")
        ]
        if _can_fit(subject, inputs):
            pairs.append(_after_fit(subject, inputs))
        return Extras(pairs=pairs)

    return Loaded(lambda inputs: step(probe, inputs), examine=examine)


def _can_fit(subject: Subject, inputs: Any) -> bool:
    """`fit` needs a trainable weight, and float outputs with one row for each row of the input."""
    if not subject.model.trainable_weights or subject.training:
        return False
    rows = trees.flatten(inputs)[0].shape[:1]
    outputs = to_outputs(subject.model(inputs, training=False))
    return all(o.dtype == "float32" and o.values.shape[:1] == rows for o in outputs)


def _after_fit(subject: Subject, inputs: Any) -> Pair:
    """Compares the trained model with its export.

    If the export also fails for the untrained model, that export's own cell reports it. A saved
    and reloaded model is then compared instead.
    """
    trained = replace(subject, model=subject.rebuild(), options={})
    fit_briefly(trained.model, inputs)
    name = _EXPORTS[subject.backend]
    pair = attempt("export", _shipped, trained, name, inputs)
    if not _is_sound(pair) and not _is_sound(
        attempt("export", _shipped, replace(subject, options={}), name, inputs)
    ):
        name = _RELOAD
    return pair if isinstance(pair, Pair) and name != _RELOAD else _shipped(trained, name, inputs)


def _shipped(subject: Subject, name: str, inputs: Any) -> Pair:
    path = path_named(name)
    assert path.export is not None
    path.export(subject)
    actual = to_outputs(path.load(subject).call(inputs))
    moves = (nudged(inputs, "float32", np.random.default_rng(n), way) for n, way in MOVES)
    expected, *moved = (to_outputs(subject.model(x, training=False)) for x in (inputs, *moves))
    return Pair(_TRAINED.format(name), actual, with_spread(expected, moved))


def _is_sound(pair: Pair | Failure) -> bool:
    return isinstance(pair, Pair) and not (
        Reference("", [pair.expected], pair.precision).compare(0, pair.actual).differs
    )


def script(scene: Scene) -> Script:
    fit = "fit_briefly(model, x)"
    pairs = {_DIFFERENCES: "actual, expected, _ = slopes(probe, x)"}
    imports: list[str] = []
    definitions = source_of(pattern, make_probe, step, slopes, fit_briefly)
    for name in (_EXPORTS[scene.backend], _RELOAD):
        other = path_named(name).script(scene)
        lines = [
            fit,
            *other.prepare,
            f"actual = {other.run}",
            "expected = model(x, training=False)",
        ]
        pairs[_TRAINED.format(name)] = "\n".join(lines)
        imports += other.imports
        definitions += other.definitions
    return Script(
        [f"probe = make_probe(model, x, {scene.training})"],
        "step(probe, x)",
        imports,
        definitions=definitions,
        pairs=pairs,
        examine=fit,
    )


PATH = Path(
    "train",
    {"torch": Cost.SIDE_EXPORT, "tensorflow": Cost.SLOW_SIDE_EXPORT, "jax": Cost.SLOW_SIDE_EXPORT},
    load,
    script,
    requires={"torch": ["onnx", "onnxruntime"], "jax": ["jax2onnx", "onnx", "onnxruntime"]},
    is_keras=True,
    needs_batch=True,
    can_train=True,
    role=Role.GRADIENTS,
)
