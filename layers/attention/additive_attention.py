"""Attention whose scores are sums of `tanh(query + key)`."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import Arrays
from ._single_head import call, cross_attention, self_attention, stacked_attention


def score(query: np.ndarray, key: np.ndarray, weights: Arrays, args: dict[str, Any]) -> np.ndarray:
    return (np.tanh(query + key) * (weights[0] if args["use_scale"] else 1)).sum(-1)


@cross_attention(score, {"use_scale": [True, False]})
def additive_attention(x: list[KerasTensor], **args: Any) -> Any:
    return call(layers.AdditiveAttention, x, **args)


@self_attention(score, use_scale=True)
def additive_attention_on_tokens(tokens: KerasTensor, **args: Any) -> Any:
    x = layers.Embedding(9, 4, mask_zero=True)(tokens)
    return layers.AdditiveAttention()([x, x], **args)


@stacked_attention(score, use_scale=True)
def additive_attention_stacked(x: list[KerasTensor], **args: Any) -> Any:
    return layers.AdditiveAttention()(x, **args)
