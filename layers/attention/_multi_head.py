"""The grid of `MultiHeadAttention` and `GroupQueryAttention`: one formula serves both."""

from typing import Any

import numpy as np
from keras import KerasTensor, ops
from scipy import special

from conformance import Tensor, case

from ._family import Arrays, drops, is_chaotic, is_masked, padding, softmax_over, visible


def attend(
    query: np.ndarray,
    value: np.ndarray,
    key: np.ndarray,
    weights: Arrays,
    allowed: np.ndarray,
    use_bias: bool = True,
    use_gate: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Sequences are (..., steps, features), and the scores (..., heads, targets, sources)."""
    remaining = iter(weights)

    def project(x: np.ndarray, axes: int = 1) -> np.ndarray:
        return np.tensordot(x, next(remaining), axes) + (next(remaining) if use_bias else 0)

    queries, keys = project(query), project(key)
    gate = special.expit(project(query)) if use_gate else 1
    contents = project(value)
    heads, width = queries.shape[-2:]
    # Neighbouring query heads share a key and value head.
    group = np.arange(heads) * keys.shape[-2] // heads
    scores = np.einsum("...thd,...shd->...hts", queries, keys[..., group, :]) / np.sqrt(width)
    shares = softmax_over(scores, allowed[..., None, :, :])
    mixed = np.einsum("...hts,...shd->...thd", shares, contents[..., group, :])
    return project(mixed * gate, 2), shares


def _pairs(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Every target keeps its nearest source, so that it has something to attend to."""
    targets, sources = shape[-2:]
    nearest = np.minimum(np.arange(targets), sources - 1)[:, None] == np.arange(sources)
    return (rng.random(shape) < 0.5) | nearest


def _mask_inputs(masks: str | None, keyed: bool) -> dict[str, Tensor]:
    if masks == "padding":
        given = {"query_mask": padding("targets"), "value_mask": padding("sources")}
        return given | ({"key_mask": padding("sources")} if keyed else {})
    axes = ["batch"] * (masks == "pairs") + ["targets", "sources"]
    return {"attention_mask": Tensor(*axes, dtype="bool", values=_pairs)} if masks else {}


def _formula(
    x: Arrays,
    x_mask: list[Any],
    weights: Arrays,
    masks: str | None,
    variant: frozenset[str],
    **args: Any,
) -> Any:
    count = 3 if args["keyed"] else 2
    query, value, key = x[0], x[1], x[count - 1]
    allowed = visible(
        query.shape[1], value.shape[1], args["use_causal_mask"], args["sliding_window"]
    )
    query_mask, *source_masks = x[count:] if masks == "padding" else x_mask[:count]
    if query_mask is not None:
        allowed = allowed & query_mask[:, :, None] & np.all(source_masks, axis=0)[:, None]
    if masks in ("pairs", "unbatched"):
        allowed = allowed & x[-1]
    output, shares = attend(query, value, key, weights, allowed, args["use_bias"], args["use_gate"])
    if masks == "padding":
        output[~query_mask] = 0
        shares = shares * query_mask[:, None, :, None]
    # The fused op, which gives no scores, fills a step that sees nothing in its own way.
    hidden = masks == "padding" or ("mask_consumed" in variant and output.ndim == 3)
    blind = ~allowed.any(-1) & (query_mask if hidden else True)
    if blind.any() and not (args["return_attention_scores"] or args["dropout"]):
        return None
    return (output, shares) if args["return_attention_scores"] else output


def call(layer: Any, x: list[KerasTensor], keyed: bool, masks: str | None, **args: Any) -> Any:
    count = 3 if keyed else 2
    options = {name: args.pop(name) for name in ("use_causal_mask", "return_attention_scores")}
    given = dict(zip(_mask_inputs(masks, keyed), x[count:], strict=True))
    result = layer(**args)(*x[:count], **given, **options)
    if masks != "padding":
        return result
    # Nothing documents what a given `query_mask` leaves at its steps, so they are blanked.
    kept = given["query_mask"]
    if options["return_attention_scores"]:
        return _blank(result[0], kept, 1), _blank(result[1], kept, 2)
    return _blank(result, kept, 1)


def _blank(x: KerasTensor, kept: KerasTensor, steps_axis: int) -> KerasTensor:
    for axis in range(1, len(x.shape)):
        kept = kept if axis == steps_axis else ops.expand_dims(kept, axis)
    return ops.multiply(x, ops.cast(kept, x.dtype))


def multi_head(widths: tuple[int, int, int], vary: dict[str, list[Any]], **options: Any) -> Any:
    """`widths` are the features of the query, the value and the key."""

    def inputs(keyed: bool, masks: str | None) -> list[Tensor]:
        axes = zip(("targets", "sources", "sources"), widths, strict=True)
        sequences = [Tensor("batch", length, width) for length, width in axes]
        return [*sequences[: 3 if keyed else 2], *_mask_inputs(masks, keyed).values()]

    def illegal(variant: frozenset[str], masks: str | None) -> bool:
        return is_chaotic(variant) or (masks == "padding" and is_masked(variant))

    common: dict[str, list[Any]] = {
        "masks": [None, "pairs", "padding", "unbatched"],
        "use_causal_mask": [False, True],
        "return_attention_scores": [False, True],
        "keyed": [False, True],
        "sliding_window": [None, 2],
        "use_bias": [True, False],
        "use_gate": [False, True],
        "dropout": [0.0, 0.25],
        "seed": [None, 7],
        "flash_attention": [None, False],
    }
    return case(
        x=inputs,
        vary=vary | common,
        together=[("masks", "use_causal_mask", "return_attention_scores")],
        illegal=illegal,
        formula=_formula,
        masking=True,
        output_mask=lambda x_mask: x_mask[0],
        training=True,
        random=drops,
        **options,
    )
