"""`Model.quantize` reaches each layer that has the mode and passes the filters, and no other."""

from typing import Any

import keras

from conformance import Lazy, Tensor
from conformance.cases.grid import Table, routine

from ._rounding import RULES, off_ties

_NAMES = ("top", "nested", "einsum", "subclass", "convolution", "table")
_OFFERED = {
    "int8": {"top", "nested", "einsum", "subclass", "table"},
    "int4": {"top", "nested", "einsum", "subclass", "table"},
    "float8": {"top", "nested", "einsum", "subclass"},
    "ternary": {"top", "nested", "subclass"},
}
_PASSING = {
    None: set(_NAMES),
    "est": {"nested"},
    ("^t", "sum$"): {"top", "table", "einsum"},
    "not_top": set(_NAMES) - {"top"},
}


def not_top(layer: Any) -> bool:
    return bool(layer.name != "top")


def quantized(x: Any, tokens: Any, kernel: Any, mode: str, **args: Any) -> Any:
    """The layers stand side by side, since one's output could lie on a tie of the next."""

    class Subclass(keras.layers.Dense):
        pass

    units = kernel.shape[1]
    branches = [
        keras.layers.Dense(units, use_bias=False, name="top"),
        keras.Sequential([keras.layers.Dense(units, use_bias=False, name="nested")]),
        keras.layers.EinsumDense("abc,cd->abd", (None, units), name="einsum"),
        Subclass(units, use_bias=False, name="subclass"),
        keras.layers.Conv1D(units, 1, use_bias=False, name="convolution"),
    ]
    inputs = [keras.Input(x.shape[1:]), keras.Input((), dtype="int32")]
    vectors = keras.layers.Embedding(*kernel.shape, name="table")(inputs[1])
    model = keras.Model(inputs, [*(branch(inputs[0]) for branch in branches), vectors])
    model.set_weights([kernel.reshape(weight.shape) for weight in model.weights])
    model.predict_on_batch([x, tokens])  # What this compiles must not be used again.
    report = model.quantize(mode, verbose=False, **args)
    return [*model.predict_on_batch([x, tokens]), len(report.quantized)]


def _formula(x: Any, tokens: Any, kernel: Any, mode: str, filters: Any, type_check: bool) -> Any:
    chosen = (_OFFERED[mode] & _PASSING[filters]) - ({"subclass"} if type_check else set())
    *rules, of_table = (RULES[mode if name in chosen else "unquantized"] for name in _NAMES)
    products = [rule.inputs(x, (2,)) @ rule.weights(kernel, (0,)) for rule in rules]
    return [*products, of_table.weights(kernel, (1,))[tokens], len(chosen)]


CASES = Table(
    [
        routine(
            quantized,
            "model_quantize",
            {
                "x": Tensor(7, 2, 7, values=off_ties),
                "tokens": Tensor(7, dtype="int32", values=lambda rng, shape: rng.permutation(7)),
                "kernel": Tensor(7, 5, values=off_ties),
            },
            vary={
                "mode": list(_OFFERED),
                "filters": [None, "est", ("^t", "sum$"), Lazy("not_top", lambda: not_top)],
                "type_check": [True, False],
            },
            formula=_formula,
            about=["Dense", "EinsumDense", "Embedding"],
            differentiable=False,
        )
    ]
)
