"""One layer, called on two inputs of different shapes: the first call must not bind the second."""

from collections.abc import Callable
from typing import Any

from keras import KerasTensor, layers

from conformance import Tensor, case

Makers = dict[str, Callable[[], Any]]
# Not `EinsumDense`, whose input spec fixes the rank on purpose.
ANY_RANK: Makers = {
    "Dense": lambda: layers.Dense(3),
    "SpectralNormalization": lambda: layers.SpectralNormalization(layers.Dense(3)),
    "LayerNormalization": layers.LayerNormalization,
    "RMSNormalization": lambda: layers.RMSNormalization(),
    "UnitNormalization": layers.UnitNormalization,
    "Softmax": layers.Softmax,
}
ANY_SIZE: Makers = {
    "Reshape": lambda: layers.Reshape((-1, 2)),
    "Flatten": layers.Flatten,
    "Permute": lambda: layers.Permute((2, 1, 3)),
    "ZeroPadding2D": layers.ZeroPadding2D,
    "UpSampling2D": layers.UpSampling2D,
    "Resizing": lambda: layers.Resizing(3, 5),
    "Conv2D": lambda: layers.Conv2D(3, 3, padding="same"),
    "Conv2DTranspose": lambda: layers.Conv2DTranspose(3, 2, strides=2),
    "DepthwiseConv2D": lambda: layers.DepthwiseConv2D(3, padding="same"),
    "GlobalAveragePooling2D": layers.GlobalAveragePooling2D,
    "BatchNormalization": layers.BatchNormalization,
    "GroupNormalization": lambda: layers.GroupNormalization(2),
    "PReLU": lambda: layers.PReLU(shared_axes=(1, 2)),
    "TimeDistributed": lambda: layers.TimeDistributed(layers.Dense(3)),
}


def _reused(makers: Makers, first: Tensor) -> Any:
    return case(
        x=first,
        y=Tensor("batch", "height", "width", 4),
        vary={"layer": list(makers), "swapped": [False, True]},
        same_as=lambda: {"swapped": True},
        # The swapped order runs only through `same_as`. Each layer's own grid covers the variants.
        illegal=lambda swapped, variant: swapped or bool(variant),
    )


def _call_twice(layer: Any, x: KerasTensor, y: KerasTensor, swapped: bool) -> list[KerasTensor]:
    return [layer(y), layer(x)][::-1] if swapped else [layer(x), layer(y)]


@_reused(ANY_RANK, Tensor("batch", 4))
def reused_at_another_rank(x: KerasTensor, y: KerasTensor, layer: str, swapped: bool) -> Any:
    return _call_twice(ANY_RANK[layer](), x, y, swapped)


@_reused(ANY_SIZE, Tensor("batch", 2, 6, 4))
def reused_at_other_sizes(x: KerasTensor, y: KerasTensor, layer: str, swapped: bool) -> Any:
    return _call_twice(ANY_SIZE[layer](), x, y, swapped)
