"""Two unrelated trivial models. A runner that raises on both is broken for every model."""

from dataclasses import replace
from typing import Any

from ..cases.grid import case
from ..cases.tensors import Tensor


@case(x=Tensor("batch", 4))
def dense(x: Any) -> Any:
    import keras

    return keras.layers.Dense(3)(x)


@case(x=Tensor("batch", 4))
def relu(x: Any) -> Any:
    import keras

    return keras.layers.ReLU()(x)


PROBES = {f"_probe/{g.name}": replace(g, name=f"_probe/{g.name}") for g in (dense, relu)}
