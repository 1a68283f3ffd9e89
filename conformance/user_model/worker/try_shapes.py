"""Tells whether a model takes inputs of some shapes, by calling it."""

import functools
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from ... import trees
from ...cases.weights_and_inputs import as_dtype
from ...records.error_text import headline
from ...records.observation import Failure
from ...worker.attempt import attempt
from ...worker.build import feed
from .. import input_values
from ..profile import Input
from ..size_search import Shapes
from . import call_tracer
from .late_weights import may_make_weights
from .read_inputs import Shape


class ShapeTester:
    def __init__(self, model: Any, structure: Any, inputs: list[Input], example: Any) -> None:
        self._model, self._structure = model, structure
        self._inputs, self._example = inputs, example
        self.error = ""
        self._abstract = False
        self._has_weights = model.built and not may_make_weights(model)
        self.outputs: dict[Shapes, Any] = {}  # A `Shape` for each, wherever the model has run.
        self.runs = functools.cache(self._runs)

    def _runs(self, shapes: Shapes) -> bool:
        rng = np.random.default_rng(0)
        flat = [
            as_dtype(np.asarray(input_values.domain(each, self._example)(rng, shape)), each.dtype)
            for each, shape in zip(self._inputs, shapes, strict=True)
        ]
        for each, values in zip(self._inputs, flat, strict=True):
            if each.kind == "bits":  # An index of 1 may be too large, so it must not be missed.
                values.flat[:1] = 1
        inputs = feed(trees.pack(self._structure, flat))
        fits: bool | Failure = False

        def noted(outputs: Any) -> Any:
            self.outputs[shapes] = trees.map_leaves(
                lambda y: Shape(getattr(y, "shape", ())), outputs
            )
            return outputs

        # JAX would compile every op for every size. Once it has traced the model, that is enough.
        if keras.config.backend() == "jax" and self._has_weights:
            import jax

            fits = attempt("run", _fits, lambda: noted(jax.eval_shape(self._stateless, inputs)))
            self._abstract = self._abstract or not isinstance(fits, Failure)
        if not self._abstract:
            fits = attempt("run", _fits, lambda: noted(self._model(inputs, training=False)))
        if isinstance(fits, Failure):
            self.error = self.error or headline(fits.text)
            return False
        self._has_weights = True
        return fits

    def _stateless(self, inputs: Any) -> Any:
        model = self._model
        groups = (model.trainable_variables, model.non_trainable_variables)
        return model.stateless_call(
            *([v.value for v in g] for g in groups), inputs, training=False
        )[0]


def _fits(call: Callable[[], Any]) -> bool:
    """Whether the call makes no empty tensor.

    Where a window does not fit, torch raises. The other backends go on with an empty tensor, which
    a global pooling then hides.
    """
    if keras.config.backend() == "torch":
        return not _has_empty(call())
    outputs: list[Any] = []
    steps = call_tracer.steps_of(lambda: outputs.append(call()))
    return not _has_empty(outputs) and not any(map(_empties_its_input, steps))


def _empties_its_input(step: call_tracer.TracedCall) -> bool:
    """Only built-in layers count: a custom one may mean to, as when it detects nothing."""
    layer = step.operation
    is_standard = isinstance(layer, keras.layers.Layer) and call_tracer.is_built_in(layer)
    is_standard = is_standard and not isinstance(layer, keras.layers.Lambda)
    if not is_standard or _has_empty(step.arguments):
        return False
    return _has_empty(step.result) or _window_overhangs(layer, step.arguments[0])


def _window_overhangs(layer: Any, arguments: list[Any]) -> bool:
    """TensorFlow can then return unset memory in place of an empty tensor."""
    has_window = hasattr(layer, "kernel_size") or hasattr(layer, "pool_size")
    if not (has_window and arguments and call_tracer.is_tensor(arguments[0])):
        return False
    shape = attempt("build", layer.compute_output_shape, tuple(arguments[0].shape))
    return isinstance(shape, Failure) or 0 in keras.tree.flatten(shape)


def _has_empty(tensors: Any) -> bool:
    leaves = filter(call_tracer.is_tensor, keras.tree.flatten(tensors))
    return any(0 in tuple(leaf.shape)[1:] for leaf in leaves)
