"""What a save or an export must leave as it is. Repros contain the two functions."""

import functools
from typing import Any

import keras
import numpy as np

from ..paths import Subject
from ..records.observation import Failure, Output
from ..records.tolerance import measure
from .attempt import attempt
from .seeded_model import SeededModel


def state_of(model: Any) -> dict[str, Any]:
    def is_plain(value: Any) -> bool:
        if isinstance(value, list | tuple):
            return all(map(is_plain, value))
        return isinstance(value, int | float | str | None)

    def contents(tensors: Any) -> list[Any]:
        return [keras.ops.convert_to_numpy(each).tobytes() for each in tensors]

    state = {"its weights": contents(model.weights)}
    state["which weights are trainable"] = [weight.trainable for weight in model.weights]
    if model.compiled:
        state["how it is compiled"] = [repr(model.get_compile_config())]
    for layer in model._flatten_layers():
        kind = type(layer).__name__
        if getattr(layer, "stateful", False) and hasattr(layer, "states"):
            states = state.setdefault(f"the state of {kind}", [])
            states += contents(keras.tree.flatten(layer.states))
        for name, value in vars(layer).items():
            # `training` is the flag of torch's `eval()`, which Keras ignores.
            if not name.startswith("_") and name != "training" and is_plain(value):
                state.setdefault(f"{kind}.{name}", []).append(repr(value))
    return state


def changes(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    return [what for what in before if before[what] != after.get(what)]


class Watch:
    """`outputs` are the model's for the example, if it has been called before it is saved."""

    def __init__(self, seeded: SeededModel, subject: Subject, outputs: list[Output] | None) -> None:
        self._seeded, self._subject = seeded, subject
        self._outputs = None if seeded.has_state else outputs
        self._before = attempt("run", state_of, subject.model)

    def changes(self) -> list[str]:
        if isinstance(self._before, Failure):
            return []
        after = attempt("run", state_of, self._subject.model)
        found = changes(self._before, {} if isinstance(after, Failure) else after)
        return found or ["its outputs"] * self._has_other_outputs()

    def _has_other_outputs(self) -> bool:
        if self._outputs is None:
            return False
        call = functools.partial(self._subject.model, training=False)
        again = attempt("run", self._seeded.run, self._subject.example, call)
        if isinstance(again, Failure) or len(again) != len(self._outputs):
            return True
        return not all(map(_repeats, self._outputs, again))


def _repeats(before: Output, after: Output) -> bool:
    """Up to rounding, since some kernels, such as torch's `lstsq`, round anew at each call."""
    then, now = before.values, after.values
    if (then.shape, then.dtype) != (now.shape, now.dtype):
        return False
    if then.tobytes() == now.tobytes():
        return True
    if then.dtype.kind not in "fc":
        return False
    allowed = measure([before], "float32").allowed(before)
    return bool(np.isclose(now, then, rtol=0, atol=allowed, equal_nan=True).all())
