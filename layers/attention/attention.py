"""Dot-product attention, and its `concat` scores."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import Arrays
from ._single_head import call, cross_attention, self_attention, stacked_attention


def score(query: np.ndarray, key: np.ndarray, weights: Arrays, args: dict[str, Any]) -> np.ndarray:
    scale = weights[0] if args["use_scale"] else 1
    if args["score_mode"] == "dot":
        return scale * (query * key).sum(-1)
    return weights[-1] * np.tanh(scale * (query + key)).sum(-1)


@cross_attention(score, {"use_scale": [False, True], "score_mode": ["dot", "concat"]})
def attention(x: list[KerasTensor], **args: Any) -> Any:
    return call(layers.Attention, x, **args)


@self_attention(score, use_scale=False, score_mode="dot")
def attention_on_tokens(tokens: KerasTensor, **args: Any) -> Any:
    x = layers.Embedding(9, 4, mask_zero=True)(tokens)
    return layers.Attention()([x, x], **args)


@stacked_attention(score, use_scale=False, score_mode="dot")
def attention_stacked(x: list[KerasTensor], **args: Any) -> Any:
    return layers.Attention()(x, **args)
