"""Quantized `Embedding` and `ReversibleEmbedding`: with LoRA, copied and reloaded."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine

from .._routines import functions
from . import _schemes as schemes
from ._lora import LORA, RANK, change, illegal, illegal_to_merge, prepare, split
from ._reloads import COPIES, FILES
from ._rounding import RULES, off_ties

_VOCABULARY = 5
_KINDS = ["plain", "tied", "untied"]


def embedding(kind: str, table: Any, back: Any, mask_zero: bool, cap: Any = None) -> Any:
    if kind == "plain":
        return keras.layers.Embedding(*table.shape, mask_zero=mask_zero, weights=table)
    layer = keras.layers.ReversibleEmbedding(
        *table.shape, tie_weights=kind == "tied", mask_zero=mask_zero, logit_soft_cap=cap
    )
    layer.build()
    layer.set_weights([table] if kind == "tied" else [table, back])
    return layer


def outputs(layer: Any, copy: Any, tokens: Any, hidden: Any) -> Any:
    """The vectors, their mean over the steps that are not masked, and any logits."""
    ids, states = keras.Input((None,), dtype="int32"), keras.Input(hidden.shape[1:])
    vectors = layer(ids)
    found = [vectors, keras.layers.GlobalAveragePooling1D()(vectors)]
    if not hasattr(layer, "tie_weights"):
        return copy(keras.Model(ids, found))(tokens)
    return copy(keras.Model([ids, states], [*found, layer(states, reverse=True)]))([tokens, hidden])


def called(tokens: Any, hidden: Any, table: Any, back: Any, a: Any, b: Any, **args: Any) -> Any:
    layer = embedding(args["kind"], table, back, args["mask_zero"], args["logit_soft_cap"])
    prepare(layer, args["scheme"], (1,), args["lora"], a, b, args["lora_alpha"])
    return outputs(layer, args["copy"], tokens, hidden)


def reloaded(tokens: Any, hidden: Any, table: Any, back: Any, lora: Any, **args: Any) -> Any:
    base, a, b = split(table, lora_alpha=3)
    layer = embedding(args["kind"], base if lora else table, back, mask_zero=False)
    prepare(layer, args["scheme"], (1,), lora, a, b, lora_alpha=3)
    return outputs(layer, args["reload"], tokens, hidden)


def _formula(tokens: Any, hidden: Any, table: Any, back: Any, added: Any = 0, **args: Any) -> Any:
    """Each token has its own scales. LoRA changes the reverse projection only if it is tied."""
    rule = RULES[args["scheme"]]
    rounded = rule.weights(table, (1,))
    vectors = (rounded + added)[tokens]
    kept = ((tokens != 0) | (not args.get("mask_zero")))[..., None]
    found = [vectors, (vectors * kept).sum(1) / kept.sum(1)]
    if args["kind"] == "plain":
        return found
    tied = args["kind"] == "tied"
    logits = rule.inputs(hidden, (2,)) @ (rounded.T if tied else rule.weights(back, (0,)))
    logits += tied * hidden @ np.broadcast_to(added, table.shape).T
    cap = args.get("logit_soft_cap")
    return [*found, cap * np.tanh(logits / cap) if cap else logits]


def _adapted(tokens: Any, hidden: Any, table: Any, back: Any, a: Any, b: Any, **args: Any) -> Any:
    added = change(args["lora"], a, b, args["lora_alpha"])
    return _formula(tokens, hidden, table, back, added, **args)


def _illegal(kind: str, logit_soft_cap: Any, scheme: str, lora: Any, lora_alpha: Any) -> bool:
    return illegal(scheme, lora, lora_alpha) or (kind == "plain" and logit_soft_cap is not None)


def _class_name(kind: str) -> list[str]:
    return ["Embedding" if kind == "plain" else "ReversibleEmbedding"]


def _every_token(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.permuted(np.broadcast_to(np.arange(_VOCABULARY), shape), axis=-1)


_INPUTS = {
    "tokens": Tensor(2, _VOCABULARY, dtype="int32", values=_every_token),
    "hidden": Tensor(2, 3, "features", values=off_ties),
    "table": Tensor(_VOCABULARY, "features", values=off_ties),
    "back": Tensor("features", _VOCABULARY, values=off_ties),
}

CASES = Table(
    [
        routine(
            called,
            "embedding",
            _INPUTS | {"a": Tensor(_VOCABULARY, RANK), "b": Tensor(RANK, "features")},
            vary={
                "scheme": functions(*schemes.INTEGER_SCHEMES, schemes.unquantized),
                "kind": _KINDS,
                **LORA,
                "mask_zero": [False, True],
                "logit_soft_cap": [None, 2.5],
                **COPIES,
            },
            illegal=_illegal,
            formula=_adapted,
            only_sizes=lambda scheme: [
                {"features": n} for n in (131 if scheme == "int4" else 7, 8)
            ],
            about=_class_name,
            differentiable=False,
        ),
        routine(
            reloaded,
            "embedding_reloaded",
            _INPUTS,
            vary={
                "scheme": functions(
                    *(schemes.int8, schemes.int8_weight_only, schemes.int4_blocks),
                    *(schemes.int4_per_channel, schemes.unquantized),
                ),
                "kind": _KINDS,
                "lora": [None, "after", "before"],
                **FILES,
            },
            illegal=illegal_to_merge,
            formula=_formula,
            only_sizes=lambda: [{"features": 7}],
            about=_class_name,
            differentiable=False,
        ),
    ]
)
