"""A case's model with its seeded weights and inputs."""

import functools
import importlib
import random
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

from .. import trees
from ..cases.case import Case
from ..cases.weights_and_inputs import Data
from ..records.observation import Output
from ..records.spread import nudged
from . import build
from .attempt import attempt
from .routine import Routine
from .to_numpy import to_outputs


def seed_frameworks(seed: int) -> None:
    """Avoids Keras's `set_random_seed`, which would also empty TensorFlow's kernel cache."""
    np.random.seed(seed)
    if keras.config.backend() == "torch":
        torch = importlib.import_module("torch")
        # For each kind of device that is absent, `torch.manual_seed` formats the whole stack.
        (torch if torch.cuda.is_available() else torch.default_generator).manual_seed(seed)


def _is_rounded(variable: Any, values: np.ndarray) -> bool:
    """A frozen float that holds whole numbers is an index or a count, and is exact."""
    is_float = "float" in values.dtype.name
    return is_float and (variable.trainable or not np.array_equal(values, np.round(values)))


class SeededModel:
    def __init__(self, case: Case, seed: int, **changed: Any) -> None:
        self.case = case
        random.seed(seed)  # An unseeded layer takes its seed from here.
        seed_frameworks(seed)
        self.model = build.make_model(case, **changed)
        self.data = Data(case, seed, self.model.weights)
        self.repeat: int = case.ask(case.grid.behaviour.repeat)
        self.has_state = self.repeat > 1 or case.training
        self.assign(self.data.weights)
        if case.ask(case.grid.seeding.given_weights):
            self.data.weights = [
                np.array(values) if _is_rounded(variable, values) else None
                for variable, values in zip(self.model.weights, self.weight_values(), strict=True)
            ]

    @functools.cached_property
    def layer_names(self) -> tuple[str, ...]:
        return build.class_names(self.model)

    @functools.cached_property
    def symbolic_outputs(self) -> Any:
        """The inferred outputs, or a `Failure`: a subclassed model may run and not infer."""
        return attempt("build", lambda: build.symbolic_outputs(self.case, self.model))

    @property
    def structure(self) -> Any:
        """The structure of the outputs, with `0` at each leaf. A routine must have run first."""
        return self.model.structure if isinstance(self.model, Routine) else self._model_structure

    @functools.cached_property
    def _model_structure(self) -> Any:
        if build.is_functional(self.model):
            like = self.symbolic_outputs
        else:
            example = build.feed(self.data.inputs(self.case.sizes[0]))
            like = attempt("run", lambda: self.model(example, training=False))
        return trees.map_leaves(lambda leaf: 0, like)

    def assign(self, weights: Sequence[np.ndarray | None]) -> None:
        build.assign(self.model, weights)
        variables = self.model.variables if self.has_state else []
        self._start = [(v, np.array(keras.ops.convert_to_numpy(v))) for v in variables]

    def reset(self) -> None:
        for variable, values in self._start:
            variable.assign(values)
        # Keras keeps a recurrent layer's state out of the model's variables.
        for layer in build.all_layers(self.model) if self.has_state else []:
            if getattr(layer, "stateful", False):
                layer.reset_state()

    def run(self, inputs: Any, call: Callable[[Any], Any] | None = None) -> list[Output]:
        """The outputs of the last of `repeat` calls, from the starting state."""
        self.reset()
        call = call or functools.partial(self.model, training=self.case.training)
        for _ in range(self.repeat):
            result = call(build.feed(inputs))
        return to_outputs(result)

    def nudged_inputs(self, inputs: Any, dtype: str, rng: Any, direction: int) -> Any:
        """A value that marks a padded step stays, since the next float would mark none."""
        marks = [
            e.mask_value
            for e in build.all_layers(self.model)
            if isinstance(e, keras.layers.Masking)
        ]
        moved = nudged(inputs, dtype, rng, direction)
        for old, new in zip(trees.flatten(inputs), trees.flatten(moved), strict=True):
            if any(marks) and new is not old:
                np.copyto(new, old, where=np.isin(old, np.asarray(marks, old.dtype)))
        return moved

    def weight_values(self) -> list[np.ndarray]:
        pairs = zip(self.model.weights, self.data.weights, strict=True)
        return [keras.ops.convert_to_numpy(v) if drawn is None else drawn for v, drawn in pairs]
