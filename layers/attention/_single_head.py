"""The grids of `Attention` and `AdditiveAttention`, which differ only in their scores."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from keras import KerasTensor

from conformance import Tensor, case, values

from ._family import Arrays, drops, is_chaotic, is_masked, padding, softmax_over, visible

# Computes the scores from queries (batch, targets, 1, dim), keys (batch, 1, sources, dim), the
# weights and the arguments.
Score = Callable[[np.ndarray, np.ndarray, Arrays, dict[str, Any]], np.ndarray]
CALL: dict[str, list[Any]] = {
    "use_causal_mask": [False, True],
    "return_attention_scores": [False, True],
}


def _attend(
    scores: np.ndarray, value: np.ndarray, masks: Sequence[Any], args: dict[str, Any]
) -> Any:
    query_mask, value_mask = masks
    allowed = visible(scores.shape[1], scores.shape[2], args["use_causal_mask"])
    shares = softmax_over(scores, allowed if value_mask is None else allowed & value_mask[:, None])
    output = shares @ value * (1 if query_mask is None else query_mask[..., None])
    return (output, shares) if args["return_attention_scores"] else output


def cross_attention(score: Score, vary: dict[str, list[Any]]) -> Any:
    def inputs(keyed: bool, given_masks: bool) -> list[Tensor]:
        query, key = Tensor("batch", "targets", 4), Tensor("batch", "sources", 4)
        sequences = [query, Tensor("batch", "sources", 3), key] if keyed else [query, key]
        return sequences + [padding("targets"), padding("sources")] * given_masks

    def formula(x: Arrays, x_mask: list[Any], weights: Arrays, **args: Any) -> Any:
        scores = score(x[0][:, :, None], x[2 if args["keyed"] else 1][:, None], weights, args)
        return _attend(scores, x[1], x[-2:] if args["given_masks"] else x_mask[:2], args)

    return case(
        x=inputs,
        vary=vary
        | CALL
        | {
            "keyed": [False, True],
            "given_masks": [False, True],
            "dropout": [0.0, 0.25],
            "seed": [None, 7],
        },
        together=[("given_masks", *CALL)],
        illegal=lambda variant, given_masks: (
            is_chaotic(variant) or (given_masks and is_masked(variant))
        ),
        formula=formula,
        masking=True,
        output_mask=lambda x_mask: x_mask[0],
        training=True,
        random=drops,
    )


def call(layer: Any, x: list[KerasTensor], keyed: bool, given_masks: bool, **args: Any) -> Any:
    options = {name: args.pop(name) for name in CALL}
    if given_masks:
        options["mask"] = x[-2:]
    return layer(**args)(x[: 3 if keyed else 2], **options)


def stacked_attention(score: Score, **defaults: Any) -> Any:
    """With one more axis after the batch, which is attended as the batch is."""

    def formula(x: Arrays, weights: Arrays, **args: Any) -> Any:
        query, key = (each.reshape(-1, *each.shape[2:]) for each in x)
        scores = score(query[:, :, None], key[:, None], weights, defaults)
        options = args | {"return_attention_scores": False}
        return _attend(scores, key, [None, None], options).reshape(x[0].shape)

    return case(
        x=[Tensor("batch", 2, "targets", 4), Tensor("batch", 2, "sources", 4)],
        vary={"use_causal_mask": [False, True]},
        illegal=lambda variant: bool(variant),
        formula=formula,
    )


def self_attention(score: Score, **defaults: Any) -> Any:
    """Padded tokens, whose mask comes from an `Embedding`."""

    def formula(tokens: np.ndarray, weights: Arrays, **args: Any) -> Any:
        x = weights[0][tokens]
        scores = score(x[:, :, None], x[:, None], weights[1:], defaults)
        return _attend(scores, x, [tokens != 0] * 2, args)

    return case(
        tokens=Tensor("batch", "steps", dtype="int32", values=values.tokens(9)),
        vary=CALL,
        # The grid on float inputs has the other variants.
        illegal=lambda variant: bool(variant - {"batch_only"}),
        formula=formula,
    )
