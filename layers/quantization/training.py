"""A step of training: the gradient passes through a quantized layer, and its codes stay."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine

from .._routines import functions
from . import _schemes as schemes
from ._lora import RANK, change, prepare
from ._projections import (
    EQUATIONS,
    FACTORS,
    INPUTS,
    ODD,
    UPSTREAM,
    built,
    class_name,
    kernel_axes,
    letters,
)
from ._reloads import model_of
from ._rounding import RULES, off_ties, short_floats

_ALPHA = 3


def compiled(model: Any, learning_rate: float) -> Any:
    """With this loss, the targets are the gradient of the outputs."""
    model.compile(keras.optimizers.SGD(learning_rate), lambda y, found: keras.ops.sum(y * found))
    return model


def gradients(model: Any, x: Any, upstream: Any) -> list[Any]:
    """What a step of rate 1 takes from each trainable weight, and whether the others stay."""
    before = [weight.numpy().copy() for weight in model.trainable_weights]
    frozen = [weight.numpy().copy() for weight in model.non_trainable_weights]
    compiled(model, 1.0).train_on_batch(x, upstream)
    taken = [old - new.numpy() for old, new in zip(before, model.trainable_weights, strict=True)]
    stay = map(np.array_equal, frozen, [weight.numpy() for weight in model.non_trainable_weights])
    return [*(each.ravel() for each in taken), all(stay)]


def projection_step(
    x: Any, kernel: Any, bias: Any, a: Any, b: Any, upstream: Any, form: str, **args: Any
) -> Any:
    """An embedding holds the input, so that the step shows its gradient too."""
    layer = built(form, x, kernel, bias)
    prepare(layer, args["scheme"], kernel_axes(form), args["lora"], a, b, _ALPHA)
    source = keras.layers.Embedding(len(x), x[0].size, weights=x.reshape(len(x), -1))
    rows = np.arange(len(x), dtype="int32")[:, None]
    chain = keras.Sequential([source, keras.layers.Reshape(x.shape[1:]), layer])
    return gradients(model_of(chain, rows), rows, upstream)


def embedding_step(tokens: Any, table: Any, a: Any, b: Any, upstream: Any, **args: Any) -> Any:
    layer = keras.layers.Embedding(*table.shape, weights=table)
    prepare(layer, args["scheme"], (1,), args["lora"], a, b, _ALPHA)
    return gradients(model_of(layer, tokens), tokens, upstream)


def float8_steps(x: Any, kernel: Any, bias: Any, upstream: Any, form: str) -> Any:
    """The first steps only fill the histories, which must outlast the smaller batches."""
    layer = built(form, x, kernel, bias)
    layer.quantize("float8")
    model = compiled(model_of(layer, x), 0.0)
    for factor in (1.0, 1.0, 0.5, 0.5):
        model.train_on_batch(factor * x, factor * upstream)
    scales = [layer.inputs_scale, layer.kernel_scale, layer.outputs_grad_scale]
    found = [*(scale.numpy().copy() for scale in scales), keras.ops.convert_to_numpy(model(x))]
    model.optimizer.learning_rate = 1.0
    model.train_on_batch(x, upstream)
    return [*found, kernel - layer.kernel.numpy()]


def _of_factors(of_weight: np.ndarray, a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    of_b = a.reshape(-1, RANK).T @ of_weight.reshape(-1, b.shape[1])
    return [_ALPHA / RANK * each.ravel() for each in (of_weight @ b.T, of_b)]


def _projection(x: Any, kernel: Any, a: Any, b: Any, upstream: Any, form: str, **args: Any) -> Any:
    """The gradient passes straight through the rounding of the input."""
    ins, own, outs = letters(form)
    whole = RULES[args["scheme"]].weights(kernel, kernel_axes(form))
    whole = whole + change(args["lora"], a, b, _ALPHA)
    of_x = np.einsum(f"{outs},{own}->{ins}", upstream, whole)
    of_kernel = np.einsum(f"{ins},{outs}->{own}", x, upstream)
    return [of_x.ravel(), np.einsum(f"{outs}->d", upstream), *_of_factors(of_kernel, a, b), True]


def _embedding(tokens: Any, table: Any, a: Any, b: Any, upstream: Any) -> Any:
    of_table = np.einsum("abv,abd->vd", np.eye(len(table))[tokens], upstream)
    return [*_of_factors(of_table, a, b), True]


def _float8(x: Any, kernel: Any, bias: Any, upstream: Any, form: str) -> Any:
    """A scale maps the largest size so far to the largest E4M3 value, or E5M2 for a gradient."""
    ins, own, outs = letters(form)
    tensors, tops, bits = (x, kernel, upstream), (448, 448, 57344), (4, 4, 3)
    scales = [np.abs(tensor).max() / top for tensor, top in zip(tensors, tops, strict=True)]
    x, kernel, upstream = (
        scale * short_floats(tensor / scale, bits=kept)
        for tensor, scale, kept in zip(tensors, scales, bits, strict=True)
    )
    y = np.einsum(EQUATIONS[form], x, kernel) + bias
    return [*scales, y, np.einsum(f"{ins},{outs}->{own}", x, upstream)]


_SCHEMES = {
    "scheme": functions(schemes.int8, schemes.int4_blocks, schemes.unquantized),
    "lora": ["after", "before"],
}

# Keras does not say what gradient passes through the rounded input of a reversed embedding.
CASES = Table(
    [
        routine(
            projection_step,
            "lora_step",
            INPUTS | FACTORS | UPSTREAM,
            vary={**_SCHEMES, "form": ["dense", "merge_heads", "trailing_ellipsis", "transposed"]},
            formula=_projection,
            only_sizes=lambda: [ODD],
            about=class_name,
            differentiable=False,
        ),
        routine(
            embedding_step,
            "embedding_lora_step",
            {
                "tokens": Tensor(3, 4, dtype="int32", values=values.integers(0, 5)),
                "table": Tensor(5, 7, values=off_ties),
                "a": Tensor(5, RANK),
                "b": Tensor(RANK, 7),
                "upstream": Tensor(3, 4, 7),
            },
            vary=_SCHEMES,
            formula=_embedding,
            about=["Embedding"],
            differentiable=False,
        ),
        routine(
            float8_steps,
            "float8_steps",
            INPUTS | UPSTREAM,
            vary={"form": ["dense", "merge_heads"]},
            formula=_float8,
            only_sizes=lambda: [ODD],
            about=class_name,
            differentiable=False,
        ),
    ]
)
