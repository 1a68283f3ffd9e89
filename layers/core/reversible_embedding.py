"""One layer, called forwards on tokens and in reverse on vectors."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case, values

from ._family import VOCABULARY, mean_of_kept, sentences


def formula(
    tokens: np.ndarray, hidden: np.ndarray, weights: list[np.ndarray], **args: Any
) -> list[np.ndarray]:
    vectors = weights[0][tokens]
    logits = hidden @ (weights[0].T if args["tie_weights"] else weights[1])
    if cap := args["logit_soft_cap"]:
        logits = cap * np.tanh(logits / cap)
    return [vectors, mean_of_kept(vectors, (tokens != 0) | (not args["mask_zero"])), logits]


@case(
    tokens=Tensor("batch", "steps", dtype="int32", values=sentences),
    hidden=Tensor("batch", "positions", 4, values=values.uniform(-2, 2)),
    vary={
        "tie_weights": [True, False],
        "mask_zero": [False, True],
        "reverse_dtype": [None, "float32"],
        "logit_soft_cap": [None, 2.5],
    },
    formula=formula,
)
def reversible_embedding(
    tokens: KerasTensor, hidden: KerasTensor, **args: Any
) -> list[KerasTensor]:
    layer = layers.ReversibleEmbedding(VOCABULARY, 4, **args)
    vectors = layer(tokens)
    return [vectors, layers.GlobalAveragePooling1D()(vectors), layer(hidden, reverse=True)]
