"""Each operand in turn is the one that decides the output's shape, or the one that is stretched."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import special as sp

from conformance import Tensor, values
from conformance.cases.grid import Table

from .._table import Function
from ._calls import Call, call, calls
from ._inputs import dealt, flags, numbers, positives

Maker = Callable[..., Tensor]
FULL = ("rows", 3, 4)
# The axes of an attention mask are batch, heads, queries and keys.
MASKS = {
    "batch": (1, 2, 3, 5),
    "heads": ("batch", 1, 3, 5),
    "queries": ("batch", 2, 1, 5),
    "keys": ("batch", 2, 3, 1),
    "nothing": ("batch", 2, 3, 5),
    "rank_2": (3, 5),
    "rank_3": (2, 3, 5),
}


def whole(*axes: Any) -> Tensor:
    return positives(*axes, dtype="int32")


def first_stretched(names: str, make: Maker, twin: Function | None = None) -> list[Call]:
    """The tables of `ops/` stretch the second operand."""
    return call(names, "narrow_0", [make(3, 1), make(*FULL)], twin)


def in_each_position(names: str, makers: list[Maker], **options: Any) -> Iterator[Call]:
    for place in range(len(makers)):
        for form, own, others in (("wide", FULL, (3, 1)), ("narrow", (1, 4), FULL)):
            x = [make(*(own if at == place else others)) for at, make in enumerate(makers)]
            if form == "wide" or len(makers) > 2:
                yield from call(names, f"{form}_{place}", x, **options)


def _within(low: float, high: float) -> Maker:
    return lambda *axes: Tensor(*axes, values=values.uniform(low, high))


def _seen(*axes: Any) -> Tensor:
    """Every query sees the first key."""
    return Tensor(
        *axes,
        dtype="bool",
        values=lambda rng, shape: (rng.random(shape) < 0.5) | (np.arange(shape[-1]) == 0),
    )


def _attention(query: Any, key: Any, value: Any, bias: Any = 0, mask: Any = True) -> np.ndarray:
    scores = np.einsum("btnh,bsnh->bnts", query, key) / np.sqrt(query.shape[-1]) + bias
    return np.einsum("bnts,bsnh->btnh", sp.softmax(np.where(mask, scores, -np.inf), -1), value)


def _attending(form: str, axes: tuple[Any, ...]) -> list[Call]:
    x = [numbers("batch", 3, 2, 4), numbers("batch", 5, 2, 4), numbers("batch", 5, 2, 4)]
    name = "dot_product_attention"
    return call(
        name, f"mask_{form}", [*x, _seen(*axes)], _attention, lambda f, *x: f(*x[:3], mask=x[3])
    ) + call(name, f"bias_{form}", [*x, numbers(*axes)], _attention)


def _distances(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.linalg.norm(x[..., :, None, :] - y[..., None, :, :], axis=-1)


def _stacks(first: tuple[int, ...], second: tuple[int, ...]) -> list[Maker]:
    """Only the leading axes broadcast, and these are the last ones."""
    return [lambda *axes: numbers(*axes, *first), lambda *axes: numbers(*axes, *second)]


def _places(*axes: Any) -> Tensor:
    return dealt(*axes, of=[0, -1, 3, -5, 2])


CASES = Table(
    [
        calls(
            "broadcast_pair",
            first_stretched("add subtract multiply divide true_divide power", positives),
            first_stretched("maximum minimum fmax fmin arctan2 hypot copysign", numbers),
            first_stretched("logaddexp logaddexp2 float_power", positives),
            first_stretched("heaviside", lambda *axes: dealt(*axes, of=[0, 2, -1])),
            first_stretched("floor_divide mod fmod gcd lcm", whole),
            first_stretched("equal not_equal less less_equal greater greater_equal", whole),
            first_stretched("bitwise_and bitwise_or bitwise_xor left_shift right_shift", whole),
            first_stretched("bitwise_left_shift", whole, np.left_shift),
            first_stretched("bitwise_right_shift", whole, np.right_shift),
            first_stretched("logical_and logical_or logical_xor", flags),
            first_stretched("divide_no_nan", positives, np.divide),
            first_stretched("gammainc", positives, sp.gammainc),
            first_stretched("nextafter", numbers, lambda x, y: x + 0 * y),
            in_each_position("polar", [positives, numbers], twin=lambda r, a: r * np.exp(1j * a)),
            in_each_position("ldexp", [numbers, whole]),
            in_each_position("isclose", [positives, positives], rtol=0.4),
            in_each_position("allclose", [positives, positives], atol=1.3, vacuous=True),
            in_each_position("linspace logspace geomspace", [positives, positives], num=5),
            in_each_position("matmul", _stacks((2, 5), (5, 6))),
            in_each_position("cross", _stacks((3,), (3,))),
            in_each_position("cdist", _stacks((2, 5), (6, 5)), twin=_distances),
            in_each_position(
                "einsum",
                _stacks((2, 5), (5,)),
                how=lambda f, x, y: f("...ab,...b->...a", x, y),
            ),
            call("take_along_axis", "wide_0", [numbers("rows", 3, 5), _places(1, 3, 4)], axis=2),
            call("take_along_axis", "wide_1", [numbers(1, 3, 5), _places(*FULL)], axis=2),
            call("take_along_axis", "both", [numbers("rows", 1, 5), _places(1, 3, 4)], axis=-1),
        ),
        calls(
            "broadcast_several",
            in_each_position("where", [flags, numbers, numbers]),
            in_each_position(
                "select",
                [flags, flags, numbers, numbers, numbers],
                how=lambda f, first, second, x, y, default: f([first, second], [x, y], default),
            ),
            in_each_position("clip", [numbers, _within(-2, 0), _within(0.5, 2)], inside=True),
            call("clip", "symbolic", [numbers(*FULL), _within(-2, 0)(4), _within(0.5, 2)(3, 1)]),
            call(
                "clip",
                "wide_constant",
                numbers("rows", 1),
                how=lambda f, x: f(x, np.array([-3, -1, 0], "float32"), 4.0),
            ),
            call("full_like", "row", [numbers(*FULL), numbers(4)]),
            call("full_like", "column", [numbers(*FULL), numbers(3, 1)]),
            call("full", "row", numbers(4), how=lambda f, x: f((2, 3, 4), x)),
            call("full", "column", numbers(3, 1), how=lambda f, x: f((2, 3, 4), x)),
        ),
        calls("broadcast_attention", *(_attending(form, axes) for form, axes in MASKS.items())),
    ]
)
