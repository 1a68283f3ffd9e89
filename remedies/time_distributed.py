"""`TimeDistributed` as one call on all steps together. A trace unrolls its loop over the steps."""

from typing import Any

from conformance import Remedy

from ._frameworks import is_one_of, ops
from ._trace import ALL, TENSORFLOW


def rewrite(layer: Any) -> None:
    def merged(x: Any) -> Any:
        return ops.reshape(x, (-1, *ops.shape(x)[2:]))

    def call(inputs: Any, training: Any = None, mask: Any = None) -> Any:
        takes_mask = mask is not None and len(mask.shape) > 2 and layer.layer._call_has_mask_arg
        y = layer.layer(merged(inputs), **{"mask": merged(mask)} if takes_mask else {})
        return ops.reshape(y, (*ops.shape(inputs)[:2], *ops.shape(y)[1:]))

    layer.call = call


REMEDY = Remedy(
    "time_distributed",
    "called once, with the steps as rows of the batch",
    cures=["traced-time-distributed", "tf2onnx-nested-loop"],
    runners=[*ALL, *TENSORFLOW],
    cases=["recurrent/time_distributed"],
    fits=lambda layer: is_one_of(layer, "TimeDistributed"),
    rewrite=rewrite,
)
