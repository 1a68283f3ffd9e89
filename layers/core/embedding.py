"""Looks tokens up in a table. A mean over the steps shows the mask."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case

from ._family import LORA, VOCABULARY, adapted, alpha_without_rank, mean_of_kept, sentences


def tokens(rank: int, token_dtype: str) -> Tensor:
    return Tensor(*["batch", "steps", "width"][:rank], dtype=token_dtype, values=sentences)


def formula(x: np.ndarray, weights: list[np.ndarray], mask_zero: bool, **args: Any) -> Any:
    vectors = adapted(weights, args["lora_rank"], args["lora_alpha"])[x]
    return [vectors, mean_of_kept(vectors, (x != 0) | (not mask_zero))] if x.ndim == 2 else vectors


@case(
    x=tokens,
    vary={"mask_zero": [False, True], "rank": [2, 3], "token_dtype": ["int32", "int64"], **LORA},
    together=[("mask_zero", "rank", "lora_rank")],
    illegal=alpha_without_rank,
    formula=formula,
)
def embedding(x: KerasTensor, rank: int, token_dtype: str, **args: Any) -> Any:
    vectors = layers.Embedding(VOCABULARY, 4, **args)(x)
    return [vectors, layers.GlobalAveragePooling1D()(vectors)] if rank == 2 else vectors
