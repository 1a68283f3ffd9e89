"""Special functions and windows that ONNX lacks, by series that are exact in float32."""

import functools
import math
from typing import Any

from conformance import Remedy

from ._frameworks import ops, torch
from ._trace import DYNAMO, is_free, number

# The terms of each window's sum of cosines.
_WINDOWS = {"hanning": (0.5, 0.5), "hamming": (0.54, 0.46), "blackman": (0.42, 0.5, 0.08)}
_STIRLING, _SHIFT = (1 / 12, -1 / 360, 1 / 1260), 8


def _erfinv(original: Any, x: Any) -> Any:
    """Winitzki's estimate, and then Newton's steps."""
    logarithm = torch.log((1 - x) * (1 + x))
    middle = 2 / (math.pi * 0.147) + logarithm / 2
    y = torch.sign(x) * torch.sqrt(torch.sqrt(middle * middle - logarithm / 0.147) - middle)
    for _ in range(3):
        y = y - (torch.erf(y) - x) * (math.sqrt(math.pi) / 2) * torch.exp(y * y)
    return torch.where(x.abs() == 1, x * math.inf, y)


def _lgamma(original: Any, given: Any) -> Any:
    """Stirling's series at a larger number, and the reflection for one below a half."""
    x = given.double()
    z = torch.where(x < 0.5, 1 - x, x)
    below = sum(torch.log(z + step) for step in range(_SHIFT))
    z = z + _SHIFT
    y = (z - 0.5) * torch.log(z) - z + math.log(2 * math.pi) / 2 - below
    y = y + sum(term / z ** (2 * power + 1) for power, term in enumerate(_STIRLING))
    sine = torch.sin(math.pi * (x - x.round()).float()).abs().double()
    return torch.where(x < 0.5, torch.log(math.pi / sine) - y, y).to(given.dtype)


def _i0(original: Any, x: Any) -> Any:
    """The mean of exp(x cos t) over a circle, which few points give exactly until it overflows."""
    angles = (torch.arange(64, dtype=x.dtype) + 0.5) * (math.pi / 64)
    return torch.exp(x.unsqueeze(-1) * torch.cos(angles)).mean(-1)


def _window(name: str, original: Any, x: Any, *beta: Any, **options: Any) -> Any:
    if not is_free(x):
        return NotImplemented
    count = x.item() if torch.is_tensor(x) else x
    last = number(count, torch.float32) - 1
    places = torch.where(last == 0, 0.5, torch.arange(count).float() / last.clamp(min=1))
    if name == "bartlett":
        return 1 - (2 * places - 1).abs()
    if name == "kaiser":
        level = ops.cast([*beta, *options.values()][0], "float32")
        return _i0(None, level * torch.sqrt(4 * places * (1 - places))) / _i0(None, level)
    terms = enumerate(_WINDOWS[name])
    return sum((-1) ** n * term * torch.cos(2 * math.pi * n * places) for n, term in terms)


REMEDY = Remedy(
    "special_functions",
    "written as a series",
    cures=["traced-window-length"],
    runners=[DYNAMO],
    cases=["ops/erfinv"],
    replaces={
        "torch.erfinv": _erfinv,
        "torch.lgamma": _lgamma,
        "torch.i0": _i0,
        "torch.hamming_window": lambda original, length, periodic, dtype, device: (
            0.54 - 0.46 * torch.cos(torch.arange(length, dtype=dtype) * (2 * math.pi / length))
        ),
        **{
            f"backend.numpy.{name}": functools.partial(_window, name)
            for name in (*_WINDOWS, "bartlett", "kaiser")
        },
    },
)
