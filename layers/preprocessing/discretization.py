"""Numbers to the bins that they fall in."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import case, values

from ._encoding import MODES, encode, tensor

# No rounding carries one of these over an edge. Only integers, which are exact, lie on edges.
FRACTIONS = (np.arange(-16, 20) + 0.5) / 8
EDGES = {"fractions": [-0.5, 0.1, 0.8], "whole": [-1.0, 0.0, 1.0, 2.0], "adapted": [-1.0, 0.0, 1.0]}


def _x(form: str, dtype: str) -> Any:
    domain = values.integers(-2, 4) if dtype == "int32" else values.one_of(list(FRACTIONS))
    return tensor(form, dtype, domain)


def _formula(x: np.ndarray, edges: str, output_mode: str) -> np.ndarray:
    return encode((x[..., None] >= EDGES[edges]).sum(axis=-1), output_mode, len(EDGES[edges]) + 1)


@case(
    x=_x,
    vary={
        "edges": list(EDGES),
        "output_mode": MODES,
        "form": ["rows", "column", "nested"],
        "dtype": ["float32", "int32"],
    },
    formula=_formula,
    differentiable=False,
    # Learned edges are approximate, so a value that lies on one has no right bin.
    illegal=lambda edges, dtype: edges == "adapted" and dtype == "int32",
)
def discretization(x: KerasTensor, edges: str, output_mode: str, **_: Any) -> KerasTensor:
    if edges != "adapted":
        return layers.Discretization(EDGES[edges], output_mode=output_mode)(x)
    layer = layers.Discretization(num_bins=4, epsilon=0.005, output_mode=output_mode)
    layer.adapt(np.linspace(-2, 2, 400))
    return layer(x)
