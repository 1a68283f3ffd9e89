"""Products of vectors, matrices and tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from conformance import Tensor

from ._inputs import CUBE, NUMBERS, several, signed
from ._table import SIZES, op, table

PAIRS: dict[str, tuple[Any, ...]] = {
    "matrices": (("steps", 4), (4, "others")),
    "stack": (CUBE, (4, 3)),
    "stacks": (CUBE, ("batch", 4, 3)),
    "vector": (CUBE, (4,)),
    "vector_first": ((4,), ("batch", 4, 3)),
    "vectors": (("steps",), ("steps",)),
    "broadcast": ((3, 1, "steps", 4), ("batch", 4, 2)),
}
EQUATIONS: dict[str, tuple[Any, ...]] = {
    "dense": ("abc,cd->abd", CUBE, (4, 3)),
    "scores": ("abc,adc->abd", CUBE, ("batch", "others", 4)),
    "heads": ("abc,cde->abde", CUBE, (4, 2, 3)),
    "implicit": ("bc,ca", ("steps", 4), (4, 3)),
    "ellipsis": ("...c,cd->...d", CUBE, (4, 3)),
    "sum": ("abc->ca", CUBE),
    "diagonal": ("aii->ai", ("batch", 3, 3)),
    "three": ("ab,bc,c->a", ("steps", 4), (4, 3), (3,)),
}
CONTRACTIONS = {"axes": [1, 0, 2, ((2, 1), (1, 0)), (-1, 1)]}


def _shaped(shapes: dict[str, tuple[Any, ...]], skip: int = 0) -> Callable[..., list[Tensor]]:
    return lambda input, form: [signed.tensor(*axes, dtype=input) for axes in shapes[form][skip:]]


def _contracted(input: str, axes: Any) -> list[Tensor]:
    second = (4, 3) if axes in (0, 1) else ("steps", 4, 3)
    return [signed.tensor(*CUBE, dtype=input), signed.tensor(*second, dtype=input)]


def _crossed(input: str, axis: int | None, axisa: int, axisb: int) -> list[Tensor]:
    """Two tensors of 3-vectors. Their other axes are (3, steps) and (3, 1), which broadcast."""
    return [
        signed.tensor(*((3, 3, other) if axis is None and own == 0 else (3, other, 3)), dtype=input)
        for own, other in ((axisa, "steps"), (axisb, 1))
    ]


def _distances(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.linalg.norm(x[..., :, None, :] - y[..., None, :, :], axis=-1)


OPS = table(
    op("matmul dot", _shaped(PAIRS), NUMBERS | {"form": list(PAIRS)}),
    op(
        "einsum",
        _shaped(EQUATIONS, skip=1),
        NUMBERS | {"form": list(EQUATIONS)},
        how=lambda f, *tensors, form: f(EQUATIONS[form][0], *tensors),
    ),
    op("tensordot", _contracted, NUMBERS | CONTRACTIONS),
    op("inner", several(signed(), signed("others", 4)), NUMBERS),
    op("outer kron", several(signed(), signed("others", 2)), NUMBERS | {"rank": [2, 1, 3]}),
    op("vdot", several(signed(), signed()), NUMBERS | {"rank": [1, 3]}),
    op(
        "cross",
        _crossed,
        NUMBERS | {"axis": [None, 0, -1], "axisc": [-1, 1], "axisa": [-1, 0], "axisb": [-1, 0]},
    ),
    op(
        "correlate",
        several(signed("steps"), signed("others")),
        NUMBERS | {"mode": ["valid", "same", "full"]},
        fixed=True,
    ),
    op(
        "cdist",
        several(signed(), signed("batch", "others", 4)),
        {"input": ["float32", "float16"]},
        _distances,
    ),
    hard=SIZES,
)
