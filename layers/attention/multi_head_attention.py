"""Multi-head attention over sequences, and over chosen axes of an image."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case

from ._family import Arrays
from ._multi_head import attend, call, multi_head


def shape(batch: int, targets: int, sources: int, **args: Any) -> Any:
    output = (batch, targets, *np.atleast_1d(args["output_shape"] or 4))
    scores = (batch, args["num_heads"], targets, sources)
    return [output, scores] if args["return_attention_scores"] else output


@multi_head(
    (4, 5, 6),
    {"num_heads": [2, 1], "value_dim": [None, 5], "output_shape": [None, 6, (2, 3)]},
    shape=shape,
    smoke=True,
)
def multi_head_attention(x: list[KerasTensor], **args: Any) -> Any:
    return call(layers.MultiHeadAttention, x, key_dim=3, **args)


def attended(attention_axes: Any) -> list[int]:
    return [1, 2] if attention_axes is None else [a % 4 for a in np.atleast_1d(attention_axes)]


def source(attention_axes: Any) -> Tensor:
    """As large as the query, except along the attended axes."""
    axes = attended(attention_axes)
    return Tensor(
        "batch", "rows" if 1 in axes else "height", "columns" if 2 in axes else "width", 4
    )


def over_axes(query: np.ndarray, value: np.ndarray, weights: Arrays, **args: Any) -> Any:
    axes = attended(args["attention_axes"])
    order = [0, *(axis for axis in (1, 2) if axis not in axes), *axes, 3]
    query, value, lead = query.transpose(order), value.transpose(order), 3 - len(axes)
    targets, sources = (x.reshape(*x.shape[:lead], -1, 4) for x in (query, value))
    output, shares = attend(targets, sources, sources, weights, np.ones((1, 1), bool))
    output = output.reshape(query.shape).transpose(np.argsort(order))
    shares = shares.reshape(*shares.shape[:-2], *query.shape[lead:-1], *value.shape[lead:-1])
    return (output, shares) if args["return_attention_scores"] else output


@case(
    query=Tensor("batch", "height", "width", 4),
    value=source,
    vary={
        "attention_axes": [None, 1, -2, (1, 2), (-3, -2)],
        "return_attention_scores": [False, True],
    },
    # The grid above already covers the policies and scales.
    illegal=lambda variant: bool(variant - {"batch_only", "static"}),
    formula=over_axes,
)
def multi_head_attention_axes(
    query: KerasTensor, value: KerasTensor, attention_axes: Any, **args: Any
) -> Any:
    return layers.MultiHeadAttention(2, 3, attention_axes=attention_axes)(query, value, **args)
