"""A `torch.nn.Module` as a layer."""

from typing import Any

from keras import KerasTensor, layers

from conformance import case

from ._family import FEATURES, sets_a_policy


@case(
    x=FEATURES,
    vary={"output_shape": [(None, 3), None]},
    illegal=sets_a_policy,
    formula=lambda x, weights: x @ weights[0].T + weights[1],
    smoke=True,
)
def torch_module_wrapper(x: KerasTensor, **args: Any) -> KerasTensor:
    import torch

    return layers.TorchModuleWrapper(torch.nn.Linear(4, 3), **args)(x)
