"""Adds to the loss, and leaves its input as it is."""

from keras import KerasTensor, layers

from conformance import Tensor, case, values


@case(
    x=Tensor("batch", "steps", 4, values=values.uniform(-2, 2)),
    formula=lambda x: x,
    masking=True,
    illegal=lambda variant: bool(variant - {"mask_consumed", "mixed_float16"}),
)
def activity_regularization(x: KerasTensor) -> KerasTensor:
    return layers.ActivityRegularization(l1=0.25, l2=0.5)(x)
