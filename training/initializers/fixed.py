"""Initializers that draw nothing. Their input only gives them a shape."""

from typing import Any

import keras
import numpy as np
import scipy.signal

from conformance import Lazy, Tensor
from conformance.cases.grid import Grid, Table, routine
from conformance.layers._draws import FLOATS, as_array, form, given
from conformance.layers._routines import COPIES, public


def initialize(like: Any, make: Any, copy: Any, shape: Any, dtype: Any, **args: Any) -> Any:
    tensor = copy(make(**args))(like.shape, dtype=dtype)
    return {"values": as_array(tensor), "has_the_dtype": form(tensor, shape, dtype)[2] == 1}


def _row(name: str, cls: str, formula: Any, illegal: Any = None, **vary: Any) -> Grid:
    return routine(
        initialize,
        name,
        {"like": lambda shape: Tensor(*shape)},
        vary={"make": public(f"initializers.{cls}"), **vary, **COPIES},
        illegal=illegal,
        formula=lambda **args: {"values": formula(args), "has_the_dtype": np.True_},
        vacuous=True,
        about=[f"initializers.{cls}"],
        differentiable=False,
    )


def _fourier_kernel(args: dict[str, Any]) -> np.ndarray:
    """Row t is the transform of a frame that is 1 at step t, after the window."""
    args = {"side": "real", "window": "hann", "scaling": "density", "periodic": False, **args}
    (steps, _, bins), window = args["shape"], args["window"]
    if window is None:
        weights, scale = np.ones(steps), np.float64(1)
    else:
        if window == "array":
            weights = np.array(_WINDOW)
        elif isinstance(window, str):
            weights = getattr(scipy.signal.windows, window)(steps, sym=not args["periodic"])
        else:
            weights = np.array(window)
        order = {"density": 2, "spectrum": 1, None: None}[args["scaling"]]
        scale = np.float64(np.linalg.norm(weights, order) if order else 1)
    kernel = np.fft.rfft(np.diag(weights / scale), 2 * (bins - 1))
    return np.asarray(getattr(kernel, args["side"])[:, None, :])


def from_values(x: Any, passed: str, dtype: Any) -> Any:
    """Where an initializer is asked for, Keras also takes the values, or a function."""
    initializer = {
        "array": x,
        "tensor": keras.ops.convert_to_tensor(x),
        "function": lambda shape, dtype: keras.ops.convert_to_tensor(x, dtype),
    }[passed]
    weight = keras.Layer().add_weight(
        **given({"dtype": dtype}), shape=x.shape, initializer=initializer
    )
    return as_array(weight)


def by_name(like: Any) -> Any:
    """Each class is found by its own name and by that in snake case, which is also its alias."""
    names = [name for name in dir(keras.initializers) if name != "Initializer"]
    classes = {name: getattr(keras.initializers, name) for name in names}
    classes = {name: cls for name, cls in classes.items() if isinstance(cls, type)}
    return np.array(all(type(keras.initializers.get(n)) is cls for n, cls in classes.items()))


_WINDOW = [0.5, -1.0, 2.0, 1.5, 0.25, 3.0]
_SHAPES = [(3, 4), (), (5,), (2, 3, 4)]
_DTYPES = [*FLOATS, "int32", "bool"]
_STFT = {"shape": [(6, 1, 5), (6, 1, 4)], "dtype": [None, "float64"]}


def _ones(args: dict[str, Any]) -> np.ndarray:
    return np.ones(args["shape"])


def _identity(args: dict[str, Any]) -> np.ndarray:
    return np.asarray(args.get("gain", 1) * np.eye(*args["shape"]))


def _is_not_held(dtype: Any, value: float) -> bool:
    return dtype == "int32" and value % 1 != 0


CASES = Table(
    [
        _row("zeros", "Zeros", lambda args: 0 * _ones(args), shape=_SHAPES, dtype=_DTYPES),
        _row("ones", "Ones", _ones, shape=_SHAPES, dtype=_DTYPES),
        # Every type holds these values exactly.
        _row(
            "constant",
            "Constant",
            lambda args: args["value"] * _ones(args),
            _is_not_held,
            value=[2.5, -3, 0.0],
            shape=_SHAPES,
            dtype=[*FLOATS, "int32"],
        ),
        _row(
            "identity",
            "Identity",
            _identity,
            lambda dtype, gain: _is_not_held(dtype, gain),
            gain=[1.0, -2.5, 3],
            shape=[(4, 4), (3, 5), (5, 2)],
            dtype=[*FLOATS, "int32"],
        ),
        _row(
            "stft",
            "STFT",
            _fourier_kernel,
            side=["real", "imag"],
            window=[
                *("hann", "hamming", None, _WINDOW),
                Lazy("array", lambda: np.array(_WINDOW, "float32")),
            ],
            scaling=["density", "spectrum", None],
            periodic=[False, True],
            **_STFT,
        ),
        _row("constant_default", "Constant", lambda a: 0 * _ones(a), shape=[(3, 4)], dtype=[None]),
        _row("identity_default", "Identity", _identity, shape=[(4, 4)], dtype=[None]),
        _row("stft_default", "STFT", _fourier_kernel, shape=[(6, 1, 5)], dtype=[None]),
        routine(
            from_values,
            "from_values",
            {"x": Tensor(3, 4)},
            vary={"passed": ["array", "tensor", "function"], "dtype": [None, "float64"]},
            formula=lambda x: x,
            differentiable=False,
        ),
        routine(
            by_name,
            "by_name",
            {"like": Tensor(1)},
            formula=lambda: np.True_,
            vacuous=True,
            differentiable=False,
        ),
    ]
)
