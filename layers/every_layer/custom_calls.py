"""What the base class does around the call of a layer of one's own."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine

from .._routines import saved


class Doubling(keras.Layer):
    """Returns its input twice as wide, and says so in the given form."""

    def __init__(self, form: str) -> None:
        super().__init__()
        self.form = form

    def call(self, x: Any) -> Any:
        wide = keras.ops.concatenate([x, x], -1)
        return {"pair": [wide, x], "dict": {"a": wide, "b": x}}.get(self.form, wide)

    def compute_output_shape(self, shape: Any) -> Any:
        wide = (shape[0], 2 * shape[1])
        forms = {"tuple": wide, "list": list(wide), "iterable": iter(wide), "pair": [wide, shape]}
        return forms.get(self.form, {"a": wide, "b": shape})


def declared(x: Any, form: str) -> Any:
    inputs = keras.Input(batch_shape=x.shape)
    outputs = Doubling(form)(inputs)
    shapes = np.array([each.shape for each in keras.tree.flatten(outputs)])
    return [shapes, *keras.tree.flatten(keras.Model(inputs, outputs)(x))]


def _declared(x: Any, form: str) -> Any:
    outputs = [np.hstack([x, x]), *[x] * (form in ("pair", "dict"))]
    return [np.array([each.shape for each in outputs]), *outputs]


class Passing(keras.Layer):
    """It adds `shift` if it is the innermost, and otherwise does not hand it on."""

    def __init__(self, inner: Any = None) -> None:
        super().__init__()
        self.inner = inner
        self._register_call_context_args("shift")

    def call(self, x: Any, shift: Any = None) -> Any:
        return self.inner(x) if self.inner else x + (shift or 0)


def in_context(x: Any, depth: int) -> Any:
    """The argument reaches the innermost layer, and lasts for one call."""
    layer = Passing()
    for _ in range(depth):
        layer = Passing(layer)
    return [layer(x, shift=2), layer(x)]


class Peeking(keras.Layer):
    """Returns the bits of its input and its weight, as its call sees them."""

    def __init__(self, inner: Any = None, **options: Any) -> None:
        super().__init__(**options)
        self.inner, self.weight = inner, self.add_weight(shape=(1,))

    def call(self, x: Any) -> Any:
        names = [keras.backend.standardize_dtype(each.dtype) for each in (x, self.weight.value)]
        own = keras.ops.convert_to_tensor([int(name[-2:]) for name in names])
        return keras.ops.concatenate([own, self.inner(x)]) if self.inner else own


def cast(x: Any, outer: str, inner: str, autocast: bool, set_later: bool) -> Any:
    layer = Peeking(dtype=None if set_later else inner, autocast=autocast)
    if set_later:
        layer.dtype_policy = inner
    return Peeking(layer, dtype=outer)(x)


def _cast(outer: str, inner: str, autocast: bool) -> Any:
    around, within = int(outer[-2:]), int(inner[-2:])
    return np.array([around, around, *([within] * 2 if autocast else [around, 32])], "int32")


def mapped(x: Any, policy: str, set_later: bool) -> Any:
    """A map of policies holds each layer's under its path."""
    policies = keras.dtype_policies.DTypePolicyMap()
    policies["chosen"] = keras.DTypePolicy("float16" if set_later else policy)
    made = [keras.layers.Dense(2, dtype=policies, name=name) for name in ("chosen", "other")]
    for layer in made:
        layer.build(x.shape)
    if set_later:
        made[0].dtype_policy = policy
    return np.array([made[0].compute_dtype[-2:], made[1].compute_dtype[-2:]]).astype("int32")


class Difference(keras.Model):
    """It has no `build`, so loading has to build its layer by a call."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.dense = keras.layers.Dense(2, use_bias=False)

    def call(self, first: Any, second: Any = None) -> Any:
        first, second = first if second is None else (first, second)
        return self.dense(first - second)


def rebuilt(x: Any, kernel: Any, apart: bool) -> Any:
    model, arguments = Difference(), x if apart else [x]
    model(*arguments)
    model.set_weights([kernel])
    return saved(model, {"Difference": Difference})(*arguments)


class LowBits(keras.Model):
    """It has no `build` either, and takes whole numbers alone."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.dense = keras.layers.Dense(2, use_bias=False)

    def call(self, codes: Any) -> Any:
        return self.dense(keras.ops.cast(keras.ops.bitwise_and(codes, 3), "float32"))


def rebuilt_on_codes(codes: Any, kernel: Any, dtype: str) -> Any:
    model, codes = LowBits(), keras.ops.cast(codes, dtype)
    model(codes)
    model.set_weights([kernel])
    return saved(model, {"LowBits": LowBits})(codes)


_ROWS = Tensor(3, 4)
_POLICIES = ["float32", "mixed_float16"]
CASES = Table(
    [
        routine(
            declared,
            "declared_shape",
            {"x": _ROWS},
            vary={"form": ["tuple", "list", "iterable", "pair", "dict"]},
            formula=_declared,
        ),
        routine(
            in_context,
            "context_argument",
            {"x": _ROWS},
            vary={"depth": [1, 2]},
            formula=lambda x: [x + 2, x],
        ),
        routine(
            cast,
            "autocast",
            {"x": _ROWS},
            vary={
                "outer": _POLICIES,
                "inner": _POLICIES,
                "autocast": [True, False],
                "set_later": [False, True],
            },
            together=[("outer", "inner", "autocast")],
            # With autocasting off, nothing says what a layer alone in its policy reads.
            illegal=lambda outer, inner, autocast: not autocast and outer == "float32" != inner,
            formula=_cast,
            vacuous=True,
            differentiable=False,
        ),
        routine(
            mapped,
            "policy_map",
            {"x": _ROWS},
            vary={"policy": _POLICIES[::-1], "set_later": [False, True]},
            formula=lambda policy: np.array([int(policy[-2:]), 32], "int32"),
            vacuous=True,
            differentiable=False,
        ),
        routine(
            rebuilt,
            "built_on_load",
            {"x": [_ROWS] * 2, "kernel": Tensor(4, 2)},
            vary={"apart": [False, True]},
            formula=lambda x, kernel: (x[0] - x[1]) @ kernel,
            differentiable=False,
        ),
        routine(
            rebuilt_on_codes,
            "built_on_load_from_integers",
            {
                "codes": Tensor(3, 4, dtype="int32", values=values.integers(0, 100)),
                "kernel": Tensor(4, 2),
            },
            vary={"dtype": ["int32", "uint8"]},
            formula=lambda codes, kernel: (codes % 4).astype(kernel.dtype) @ kernel,
            differentiable=False,
        ),
    ]
)
