"""Quantized `Dense` and `EinsumDense`: with LoRA, copied and reloaded."""

from typing import Any

import numpy as np

from conformance.cases.grid import Grid, Table, routine

from .._activations import ACTIVATIONS
from .._routines import functions
from . import _schemes as schemes
from ._lora import LORA, change, illegal, illegal_to_merge, prepare, split
from ._projections import (
    DENSE_FORMS,
    EINSUM_FORMS,
    EQUATIONS,
    EVEN,
    FACTORS,
    INPUTS,
    ODD,
    along_units,
    built,
    class_name,
    kernel_axes,
    projected,
)
from ._reloads import COPIES, FILES, model_of


def called(
    x: Any, kernel: Any, bias: Any, a: Any, b: Any, form: str, copy: Any, **args: Any
) -> Any:
    layer = built(form, x, kernel, bias, args["use_bias"], activation=args["activation"])
    prepare(layer, args["scheme"], kernel_axes(form), args["lora"], a, b, args["lora_alpha"])
    return copy(model_of(layer, x))(x)


def reloaded(x: Any, kernel: Any, bias: Any, form: str, reload: Any, lora: Any, **args: Any) -> Any:
    base, a, b = split(kernel, lora_alpha=3)
    layer = built(form, x, base if lora else kernel, bias, args["use_bias"])
    prepare(layer, args["scheme"], kernel_axes(form), lora, a, b, lora_alpha=3)
    return reload(model_of(layer, x))(x)


def _plain(x: Any, kernel: Any, bias: Any, form: str, scheme: str, use_bias: bool) -> Any:
    return projected(form, scheme, x, kernel) + use_bias * along_units(form, bias)


def _adapted(x: Any, kernel: Any, bias: Any, a: Any, b: Any, form: str, **args: Any) -> Any:
    """Neither LoRA's factors nor the input that they get is rounded."""
    y = _plain(x, kernel, bias, form, args["scheme"], args["use_bias"])
    y += np.einsum(EQUATIONS[form], x, change(args["lora"], a, b, args["lora_alpha"]))
    return ACTIVATIONS[args["activation"]](y)


def _sizes(form: str, scheme: str) -> list[dict[str, int]]:
    """A matrix gets odd and even widths, and axes of 1 or more rows than the default block has."""
    if form != "dense":
        return [ODD]
    return [ODD, EVEN, ODD | {"features": 131} if scheme == "int4" else dict.fromkeys(ODD, 1)]


def _illegal(form: str, scheme: str, lora: str | None, lora_alpha: int | None) -> bool:
    """Keras does not say how a custom int4 quantizer sees a kernel that starts with an output."""
    unclear = scheme == "int4_custom" and kernel_axes(form)[0] != 0
    return unclear or illegal(scheme, lora, lora_alpha)


def _called(name: str, forms: list[str], *ways: Any) -> Grid:
    own = {"use_bias": [True, False], "activation": [None, "tanh"]}
    return routine(
        called,
        name,
        INPUTS | FACTORS,
        vary={"scheme": functions(*ways), "form": forms, **LORA, **own, **COPIES},
        illegal=_illegal,
        formula=_adapted,
        only_sizes=_sizes,
        about=class_name,
        differentiable=False,
    )


def _reloaded(name: str, forms: list[str], *ways: Any) -> Grid:
    own = {"lora": [None, "after", "before"], "use_bias": [True, False]}
    return routine(
        reloaded,
        name,
        INPUTS,
        vary={"scheme": functions(*ways), "form": forms, **own, **FILES},
        illegal=illegal_to_merge,
        formula=_plain,
        only_sizes=lambda: [ODD],
        about=class_name,
        differentiable=False,
    )


_CHIEF = (schemes.int8, schemes.int4_blocks, schemes.float8, schemes.unquantized)
_OPTIONS = (schemes.int8_weight_only, schemes.int4_per_channel, schemes.int4_custom)

CASES = Table(
    [
        _called(
            "dense",
            DENSE_FORMS,
            *schemes.INTEGER_SCHEMES,
            *(schemes.float8, schemes.ternary, schemes.unquantized),
        ),
        _called("einsum_dense", EINSUM_FORMS, *_CHIEF[:3], schemes.int8_weight_only),
        _called(
            "einsum_dense_options",
            ["merge_heads", "split_heads", "transposed"],
            *(schemes.int8_custom, schemes.int4_per_channel, schemes.int4_custom),
            schemes.unquantized,
        ),
        _reloaded("dense_reloaded", ["dense"], *_CHIEF, *_OPTIONS, schemes.ternary),
        _reloaded(
            "einsum_dense_reloaded",
            ["merge_heads", "permuted", "heads_first", "transposed"],
            *_CHIEF,
        ),
    ]
)
