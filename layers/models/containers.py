"""Sublayers and weights that a custom layer or model holds in lists, tuples and dicts."""

import tempfile
from typing import Any

import keras
import numpy as np

from conformance import Tensor, case
from conformance.cases.grid import Table, routine

from .._routines import functions, saved

# Each word is one level, from the outside in.
FORMS = [
    *("list", "tuple", "dict", "list_list", "list_tuple", "list_dict", "tuple_list"),
    *("tuple_tuple", "dict_list", "dict_dict", "list_dict_list"),
]
PARTS = 3


def nest(form: str, parts: list[Any]) -> Any:
    """Every level but the last holds the first part apart from the others."""
    outer, _, inner = form.partition("_")
    groups = [group for group in (parts[:1], parts[1:]) if group]
    items = [nest(inner, group) for group in groups] if inner else parts
    if outer == "dict":
        return {f"part{index}": item for index, item in enumerate(items)}
    return tuple(items) if outer == "tuple" else list(items)


def fill(owner: Any, form: str, held: str) -> None:
    def part() -> Any:
        if held == "layers":
            return keras.layers.Dense(4, use_bias=False)
        return keras.Variable(keras.initializers.RandomNormal(), (4, 4))

    owner.parts = nest(form, [part() for _ in range(PARTS)])


def leaves(parts: Any) -> list[Any]:
    if isinstance(parts, keras.Layer | keras.Variable):
        return [parts]
    items = [parts[key] for key in sorted(parts)] if hasattr(parts, "keys") else parts
    return [leaf for item in items for leaf in leaves(item)]


def chain(parts: Any, x: Any) -> Any:
    for part in leaves(parts):
        x = keras.ops.tanh(part(x) if isinstance(part, keras.Layer) else keras.ops.matmul(x, part))
    return x


class HoldingLayer(keras.Layer):
    def __init__(self, form: str, held: str, **options: Any) -> None:
        super().__init__(**options)
        fill(self, form, held)

    def call(self, x: Any) -> Any:
        return chain(self.parts, x)


class HoldingModel(keras.Model):
    def __init__(self, form: str, held: str, **options: Any) -> None:
        super().__init__(**options)
        self.form, self.held = form, held
        fill(self, form, held)

    def call(self, x: Any) -> Any:
        return chain(self.parts, x)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "form": self.form, "held": self.held}


def keras_file(model: Any, fresh: Any) -> Any:
    return saved(model, {"HoldingLayer": HoldingLayer, "HoldingModel": HoldingModel})


def weights_file(model: Any, fresh: Any) -> Any:
    other = fresh()
    with tempfile.TemporaryDirectory() as folder:
        model.save_weights(f"{folder}/model.weights.h5")
        other.load_weights(f"{folder}/model.weights.h5")
    return other


def set_weights(model: Any, fresh: Any) -> Any:
    other = fresh()
    other.set_weights(model.get_weights())
    return other


def moved(x: Any, kernels: Any, form: str, held: str, owner: str, way: Any) -> Any:
    def fresh() -> Any:
        if owner == "layer":
            return keras.Sequential([keras.Input((4,)), HoldingLayer(form, held)])
        model = HoldingModel(form, held)
        model(x)
        return model

    model = fresh()
    parts = leaves((model.layers[0] if owner == "layer" else model).parts)
    for part, kernel in zip(parts, kernels, strict=True):
        (part.kernel if held == "layers" else part).assign(kernel)
    other = way(model, fresh)
    return [other(x), np.array([len(other.trainable_weights), other.count_params()])]


def _chained(x: Any, kernels: Any) -> Any:
    for kernel in kernels:
        x = np.tanh(x @ kernel)
    return x


CASES = Table(
    [
        routine(
            moved,
            "containers",
            {"x": Tensor(2, 4), "kernels": Tensor(PARTS, 4, 4)},
            vary={
                "form": FORMS,
                "way": functions(keras_file, weights_file, set_weights),
                "held": ["layers", "variables"],
                "owner": ["layer", "model"],
            },
            together=[("form", "way", "held")],
            formula=lambda x, kernels: [_chained(x, kernels), np.array([PARTS, kernels.size])],
            differentiable=False,
        )
    ]
)


@case(
    x=Tensor("batch", 4),
    vary={"held": ["layers", "variables"]},
    illegal=lambda variant: bool(variant),
    formula=lambda x, weights: _chained(x, weights),
)
def exported_containers(x: keras.KerasTensor, held: str) -> Any:
    """An exporter has to find the weights too."""
    return HoldingLayer(FORMS[-1], held)(x)
