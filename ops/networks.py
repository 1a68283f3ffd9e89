"""Normalization, encodings, losses and attention."""

from typing import Any

import numpy as np
from scipy import special as sp

from conformance import Tensor, values

from ._inputs import CUBE, FLOATS, at_least, indices, positive, several, signed
from ._table import SIZES, op, table

LOGITS = {"from_logits": [False, True]}
LAST_AXES = {"axis": [-1, (1, 2), 1], "epsilon": [None, 0.5], "other": ["none", "weights"]}
ENCODING = {"num_classes": [5, 7], "axis": [-1, 0, 1], "dtype": [None, "int32"]}
CHANCES = values.uniform(0.05, 0.95)
BLOCK = ("batch", 3, 4)


def _with_weights(count: int) -> Any:
    def tensors(input: str, axis: Any, other: str) -> list[Tensor]:
        weight = positive.tensor(*(BLOCK[a] for a in np.atleast_1d(axis)), dtype=input)
        return [signed.tensor(*BLOCK, dtype=input), *[weight] * (count if other != "none" else 0)]

    return tensors


def _scaled(x: np.ndarray, *weights: np.ndarray, axis: Any, epsilon: float | None) -> np.ndarray:
    gamma, beta, *_ = [w[:, None] if axis == 1 else w for w in weights] + [1, 0][len(weights) :]
    return x / np.sqrt((x**2).mean(axis, keepdims=True) + (epsilon or 1e-7)) * gamma + beta


def _standardised(x: np.ndarray, *weights: np.ndarray, axis: Any, epsilon: float | None) -> Any:
    return _scaled(x - x.mean(axis, keepdims=True), *weights, axis=axis, epsilon=epsilon)


def _by_batch(x: Any, mean: Any, variance: Any, axis: int, epsilon: float, **learnt: Any) -> Any:
    given = (mean, variance, learnt["offset"], learnt["scale"])
    mean, variance, offset, scale = (each[:, None] if axis == 1 else each for each in given)
    return (x - mean) / np.sqrt(variance + epsilon) * scale + offset


def _normalized(x: np.ndarray, axis: int, order: int, epsilon: float | None) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, order, axis, keepdims=True), epsilon or 1e-7)


def _one_hot(x: np.ndarray, num_classes: int, axis: int, dtype: str | None = None) -> np.ndarray:
    return np.moveaxis(np.eye(num_classes)[x], -1, axis)


def _predictions(from_logits: bool) -> Tensor:
    return signed.tensor(*BLOCK) if from_logits else Tensor(*BLOCK, values=CHANCES)


def _binary(target: np.ndarray, output: np.ndarray, from_logits: bool) -> np.ndarray:
    chance = sp.expit(output) if from_logits else output
    return -target * np.log(chance) - (1 - target) * np.log1p(-chance)


def _categorical(target: np.ndarray, output: np.ndarray, from_logits: bool, axis: int) -> Any:
    return -(target * sp.log_softmax(output if from_logits else np.log(output), axis)).sum(axis)


def _sparse(target: np.ndarray, output: np.ndarray, from_logits: bool, axis: int) -> np.ndarray:
    return _categorical(_one_hot(target, output.shape[axis], axis), output, from_logits, axis)


def _attended(input: str, form: str, other: str) -> list[Tensor]:
    memory = signed.tensor(
        "batch", "keys", {"heads": 4, "groups": 2, "shared": 1}[form], 3, dtype=input
    )
    extra = {
        "none": [],
        "bias": [signed.tensor("batch", 1, "steps", "keys", dtype=input)],
        # Every query sees the first key, since the result for a query that sees none is not
        # documented.
        "mask": [Tensor("batch", 1, "steps", "keys", dtype="bool", values=_with_first)],
    }
    return [signed.tensor("batch", "steps", 4, 3, dtype=input), memory, memory, *extra[other]]


def _with_first(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return (rng.random(shape) < 0.6) | (np.arange(shape[-1]) == 0)


def _attention(
    query: Any, key: Any, value: Any, bias: Any = 0, mask: Any = True, **args: Any
) -> Any:
    key, value = (each.repeat(4 // each.shape[2], axis=2) for each in (key, value))
    scores = np.einsum("btnh,bsnh->bnts", query, key) * (args["scale"] or 3**-0.5) + bias
    seen = (
        mask & np.tri(scores.shape[2], scores.shape[3], dtype=bool) if args["is_causal"] else mask
    )
    return np.einsum("bnts,bsnh->btnh", sp.softmax(np.where(seen, scores, -np.inf), -1), value)


def _attend(f: Any, *tensors: Any, other: str, **args: Any) -> Any:
    return f(*tensors[:3], **({} if other == "none" else {other: tensors[3]}), **args)


def _lengths(most: int) -> Tensor:
    return Tensor("batch", dtype="int32", values=lambda rng, shape: most - np.arange(*shape) % 2)


def _ctc_loss(target: Any, logits: Any, labels: Any, frames: Any, mask_index: int) -> np.ndarray:
    """The chance of all alignments, summed frame by frame over the labels with blanks between."""
    losses = []
    for row, chances in enumerate(sp.softmax(logits, -1)):
        path = np.full(2 * labels[row] + 1, mask_index)
        path[1::2] = target[row, : labels[row]]
        skips = (path != mask_index) & (path != np.roll(path, 2))
        reach = chances[0, path] * (np.arange(len(path)) < 2)
        for frame in chances[1 : frames[row]]:
            padded = np.pad(reach, (2, 0))
            reach = (reach + padded[1:-1] + padded[:-2] * skips) * frame[path]
        losses.append(-np.log(reach[-2:].sum()))
    return np.array(losses)


OPS = table(
    op("layer_normalization", _with_weights(2), FLOATS | LAST_AXES, _standardised),
    op("rms_normalization", _with_weights(1), FLOATS | LAST_AXES, _scaled),
    op(
        "batch_normalization",
        lambda input, axis: several(signed(*BLOCK), *[positive(BLOCK[axis])] * 4)(input),
        FLOATS | {"axis": [-1, 1], "epsilon": [1e-3, 0.5]},
        _by_batch,
        lambda f, x, mean, variance, offset, scale, **args: f(
            x, mean, variance, offset=offset, scale=scale, **args
        ),
    ),
    op(
        "normalize",
        signed(),
        FLOATS | {"axis": [-1, 1], "order": [2, 1, 3], "epsilon": [None, 3.0]},
        _normalized,
    ),
    op("one_hot", indices("batch", "steps", below=5), ENCODING, _one_hot),
    op(
        "multi_hot",
        lambda rank: indices(*("batch", "steps")[-rank:], below=5),
        {"rank": [2, 1], "num_classes": [5, 7], "dtype": [None, "int32"], "axis": [-1, 0]},
        lambda x, num_classes, dtype, axis: np.moveaxis(
            _one_hot(x, num_classes, -1).max(-2), -1, axis
        ),
    ),
    op(
        "binary_crossentropy",
        lambda from_logits: [Tensor(*BLOCK, values=CHANCES), _predictions(from_logits)],
        LOGITS,
        _binary,
    ),
    op(
        "categorical_crossentropy",
        lambda from_logits: [Tensor(*BLOCK, values=CHANCES), _predictions(from_logits)],
        LOGITS | {"axis": [-1, 1]},
        _categorical,
    ),
    op(
        "sparse_categorical_crossentropy",
        lambda from_logits, axis: [
            indices("batch", 3 + (axis == 1), below=3),
            _predictions(from_logits),
        ],
        LOGITS | {"axis": [-1, 1]},
        _sparse,
    ),
    op(
        "psnr",
        several(positive(*CUBE), positive(*CUBE)),
        {"max_val": [4.0, 255.0]},
        lambda x, y, max_val: 10 * np.log10(max_val**2 / ((x - y) ** 2).mean()),
    ),
    op(
        "dot_product_attention",
        _attended,
        FLOATS
        | {"form": ["heads", "groups", "shared"], "other": ["none", "bias", "mask"]}
        | {"scale": [None, 0.3], "is_causal": [False, True]},
        _attention,
        _attend,
    ),
    op(
        "ctc_loss",
        [
            indices("batch", 3, least=1, below=4),
            signed.tensor("batch", at_least(7), 5),
            _lengths(3),
            _lengths(7),
        ],
        {"mask_index": [0, 4]},
        _ctc_loss,
    ),
    op(
        "ctc_decode",
        [signed.tensor("batch", 6, 4), _lengths(6)],
        {
            "strategy": ["greedy", "beam_search"],
            "merge_repeated": [True, False],
            "mask_index": [0, 3],
            "beam_width": [100, 3],
            "top_paths": [1, 2],
        },
        illegal=lambda strategy, merge_repeated: strategy != "greedy" and not merge_repeated,
        voted=True,
        differentiable=False,
    ),
    hard=SIZES,
)
