"""`Dense` and `EinsumDense`, both described by an equation."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor

from ._lora import RANK
from ._rounding import BIASES, RULES, off_ties

EQUATIONS = {
    "dense": "ac,cd->ad",
    "dense_sequence": "abc,cd->abd",
    "sequence": "abc,cd->abd",
    "leading_ellipsis": "...c,cd->...d",
    "trailing_ellipsis": "ac...,cd->ad...",
    "permuted": "abc,cd->adb",
    "split_heads": "abc,chd->abhd",
    "merge_heads": "abhc,hcd->abd",
    "heads_first": "abc,hcd->abhd",
    "per_head": "ahc,hcd->ahd",
    "transposed": "abc,dc->abd",
}
DENSE_FORMS, EINSUM_FORMS = list(EQUATIONS)[:2], list(EQUATIONS)[2:]
ODD = {"batch": 3, "features": 7, "units": 5}
EVEN = {"batch": 2, "features": 8, "units": 6}
_AXES: dict[str, Any] = {"a": "batch", "b": 4, "c": "features", "d": "units", "h": 2}


def letters(form: str) -> list[str]:
    """Those of the input, the kernel and the output, with the ellipsis written out."""
    equation = EQUATIONS[form]
    spelled = equation.replace("...", "ab" if equation.startswith("...") else "b")
    return spelled.replace("->", ",").split(",")


def summed(own: str, form: str) -> tuple[int, ...]:
    return tuple(axis for axis, letter in enumerate(own) if letter not in letters(form)[2])


def kernel_axes(form: str) -> tuple[int, ...]:
    return summed(letters(form)[1], form)


def built(form: str, x: Any, kernel: Any, bias: Any, use_bias: bool = True, **args: Any) -> Any:
    equation = EQUATIONS[form]
    if form.startswith("dense"):
        layer = keras.layers.Dense(len(bias), use_bias=use_bias, **args)
    else:
        shape = len(bias) if "..." in equation else np.einsum(equation, x, kernel).shape[1:]
        bias_axes = "d" if use_bias else None
        layer = keras.layers.EinsumDense(equation, shape, bias_axes=bias_axes, **args)
    layer.build((None, *x.shape[1:]))
    layer.set_weights([kernel, bias.reshape(layer.bias.shape)] if use_bias else [kernel])
    return layer


def projected(form: str, scheme: str, x: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """There is a scale for each output channel, and for each vector of the input."""
    rule = RULES[scheme]
    rounded = rule.inputs(x, summed(letters(form)[0], form))
    return np.einsum(EQUATIONS[form], rounded, rule.weights(kernel, kernel_axes(form)))


def along_units(form: str, bias: np.ndarray) -> np.ndarray:
    return bias.reshape([-1 if letter == "d" else 1 for letter in letters(form)[2]])


def class_name(form: str) -> list[str]:
    return ["Dense" if form in DENSE_FORMS else "EinsumDense"]


def _axes(form: str, part: int) -> list[Any]:
    return [_AXES[letter] for letter in letters(form)[part]]


INPUTS: dict[str, Any] = {
    "x": lambda form: Tensor(*_axes(form, 0), values=off_ties),
    "kernel": lambda form: Tensor(*_axes(form, 1), values=off_ties),
    "bias": Tensor("units", values=BIASES),
}
FACTORS = {
    "a": lambda form: Tensor(*_axes(form, 1)[:-1], RANK),
    "b": lambda form: Tensor(RANK, _axes(form, 1)[-1]),
}
UPSTREAM = {"upstream": lambda form: Tensor(*_axes(form, 2), values=off_ties)}
