"""Finds what a save loses, by running a model beside its reloaded copy. It imports Keras.

Blame cannot find this by running layers alone: it rebuilds each from its config, which has already
lost whatever `get_config` leaves out. So has the file in which workers get a live model.
"""

import random
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from ... import trees
from ...records.error_text import headline
from ...records.observation import Failure, Output
from ...records.spread import change
from ...worker.attempt import attempt
from ...worker.build import all_layers, feed
from ...worker.to_numpy import to_outputs
from .call_tracer import TracedCall, is_tensor, trace
from .read_inputs import optional_inputs

_ROUNDING = 1e-5  # The same code runs in one process, so the results are all but equal.


@dataclass(frozen=True)
class ReloadDifference:
    name: str  # Of the first layer whose output differs.
    kind: str
    detail: str


def find_difference(
    model: Any, file: str, objects: dict[str, Any], inputs: Any
) -> ReloadDifference | None:
    """The model is left as it was, and so is Python's generator, from which layers take seeds."""
    state = random.getstate()
    try:
        copy = keras.saving.load_model(file, objects, compile=False, safe_mode=False)
    finally:
        random.setstate(state)
    if optional_inputs(copy) != optional_inputs(model) and any(optional_inputs(model)):
        return ReloadDifference(
            model.name, type(model).__name__, "the copy needs an input that was optional"
        )
    _hand_on_states(model, copy)
    own, again, copied = (attempt("run", _steps, each, inputs) for each in (model, model, copy))
    if isinstance(own, Failure) or isinstance(again, Failure):
        return None  # This backend cannot run it, as its own cells will say.
    if isinstance(copied, Failure):
        return ReloadDifference(
            model.name, type(model).__name__, f"the copy raises {headline(copied.text)}"
        )
    limit = max(_ROUNDING, 10 * _gap(own[0], again[0]))  # A GPU does not repeat itself exactly.
    if (gap := _gap(own[0], copied[0])) <= limit:
        return None
    layer = _first_to_differ(own[0], copied[0], limit).operation
    return ReloadDifference(
        layer.name, type(layer).__name__, f"the copy is off by {gap:.2g} of the scale"
    )


def _hand_on_states(model: Any, copy: Any) -> None:
    """A recurrent layer's state is not saved, and is not meant to be."""
    for layer, twin in zip(all_layers(model), all_layers(copy), strict=False):
        if getattr(layer, "stateful", False):
            states = (keras.tree.flatten(getattr(each, "states", [])) for each in (layer, twin))
            for state, other in zip(*states, strict=False):
                other.assign(keras.ops.convert_to_numpy(state))


def _steps(model: Any, inputs: Any) -> list[TracedCall]:
    with keras.StatelessScope():
        return trace(model, feed(inputs))


def _first_to_differ(own: TracedCall, copied: TracedCall, limit: float) -> TracedCall:
    if len(own.children) == len(copied.children):
        for pair in zip(own.children, copied.children, strict=True):
            if _gap(*pair) > limit:
                return _first_to_differ(*pair, limit)
    return own


def _gap(first: TracedCall, second: TracedCall) -> float:
    ours, theirs = _results(first), _results(second)
    if len(ours) != len(theirs) or list(map(_not_finite, ours)) != list(map(_not_finite, theirs)):
        return 1.0
    return max(map(change, ours, theirs), default=0.0)


def _results(step: TracedCall) -> list[Output]:
    return to_outputs(list(filter(is_tensor, trees.flatten(step.result))))


def _not_finite(output: Output) -> int:
    return int((~np.isfinite(output.values)).sum()) if output.values.dtype.kind == "f" else 0
