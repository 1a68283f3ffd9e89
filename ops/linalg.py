"""Linear algebra, on matrices that are well conditioned."""

from collections.abc import Callable
from typing import Any

import numpy as np

from conformance import Tensor

from ._inputs import KEEPDIMS, at_least, signed
from ._table import CALLS, op, table

RANKS = {"rank": [3, 2]}
UPPER = {"upper": [False, True]}
FORMS = {"form": ["tall", "wide", "square"]}
RCOND = {"rcond": [None, 0.1]}
NORMS = {
    "ord": [None, 1, 2, np.inf, -np.inf, 0, -1, 3, "fro", "nuc"],
    "axis": [-1, 0, (1, 2), (-1, 0), None],
}
# These take symmetric or triangular matrices, so a slope that leaves that set is a free choice.
# ops/kinks/constrained.py checks their gradients within it.
_HALF_READ: dict[str, Any] = {"differentiable": False}
Draw = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]


def _general(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """A heavy diagonal, with the rows turned round so that elimination must pivot."""
    return (rng.uniform(-0.4, 0.4, shape) + 2 * np.eye(shape[-2], shape[-1]))[..., ::-1, :]


def _definite(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    half = _general(rng, shape)
    return half @ half.mT / 4 + np.diag(np.arange(shape[-1]))


def _deficient(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return _general(rng, shape) * (np.arange(shape[-1]) != 1)


def _nearly_singular(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """The least singular value is far below the cut of `RCOND`, and the others are far above."""
    u, s, vh = np.linalg.svd(_general(rng, shape), full_matrices=False)
    s[..., -1] = 0.02 * s[..., 0]
    # The matrix is scaled up, so that an absolute cut-off gives a wrong answer.
    return 20 * (u * s[..., None, :]) @ vh


def matrices(draw: Draw) -> Callable[..., Tensor]:
    def tensor(rank: int = 3, form: str = "square") -> Tensor:
        size = at_least(2, "size")
        axes: dict[str, tuple[Any, ...]] = {
            "square": (size, size),
            "tall": (at_least(4, "size"), 3),
            "wide": (3, at_least(4, "size")),
        }
        return Tensor(*["batch"] * (rank - 2), *axes[form], values=draw)

    return tensor


def _system(rank: int, other: str, form: str = "square", lower: bool | None = None) -> list[Tensor]:
    def triangle(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return (np.tril if lower else np.triu)(_general(rng, shape)[..., ::-1, :])

    a = matrices(_general if lower is None else triangle)(rank, form)
    return [a, signed.tensor(*a.axes[:-1], *[2] * (other == "matrix"))]


def _to_cut(rank: int, form: str, rcond: float | None) -> Tensor:
    return matrices(_nearly_singular if rcond else _general)(rank, form)


def _fitting(rank: int, other: str, form: str, rcond: float | None) -> list[Tensor]:
    return [_to_cut(rank, form, rcond), _system(rank, other, form)[1]]


def _factor(upper: bool) -> Tensor:
    return matrices(lambda rng, s: np.linalg.cholesky(_definite(rng, s), upper=upper))(2)


def _solved(a: np.ndarray, b: np.ndarray, lower: bool = False) -> np.ndarray:
    return np.linalg.solve(a, b) if a.ndim == b.ndim else np.linalg.solve(a, b[..., None])[..., 0]


def _no_such_norm(ord: Any, axis: Any) -> bool:
    of_vectors = isinstance(axis, int)
    return ord in (("fro", "nuc") if of_vectors else (0, 3))


def close(first: np.ndarray, second: np.ndarray) -> bool:
    scale = max(1.0, float(np.abs(second).max()))
    return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=2e-5 * scale)


def orthonormal(columns: np.ndarray) -> bool:
    products = columns.conj().mT @ columns
    return close(products, np.broadcast_to(np.eye(columns.shape[-1]), products.shape))


def are_eigenpairs(x: np.ndarray, output: Any) -> bool:
    scales, vectors = output
    apart = np.allclose(np.linalg.norm(vectors, axis=-2), 1, atol=1e-5)
    every = close(scales.sum(-1).real, np.trace(x, axis1=-2, axis2=-1))
    return apart and every and close(x @ vectors, vectors * scales[..., None, :])


def are_rising_eigenpairs(x: np.ndarray, output: Any) -> bool:
    rising = bool((np.diff(output[0]) >= 0).all())
    return rising and orthonormal(output[1]) and are_eigenpairs(x, output)


def is_qr(x: np.ndarray, output: Any, mode: str) -> bool:
    q, r = output
    columns = x.shape[-2] if mode == "complete" else min(x.shape[-2:])
    return q.shape[-1] == columns and orthonormal(q) and close(r, np.triu(r)) and close(q @ r, x)


def is_svd(x: np.ndarray, output: Any, full_matrices: bool, compute_uv: bool) -> bool:
    if not compute_uv:
        return close(output, np.linalg.svdvals(x))
    (u, s, vh), k = output, min(x.shape[-2:])
    shapes = [each.shape for each in np.linalg.svd(x, full_matrices)]
    if [u.shape, s.shape, vh.shape] != shapes or not close(s, np.linalg.svdvals(x)):
        return False
    product = (u[..., :k] * s[..., None, :]) @ vh[..., :k, :]
    return orthonormal(u) and orthonormal(vh.mT) and close(product, x)


def is_lu_of_reordered_rows(x: np.ndarray, output: Any) -> bool:
    """Keras does not say how pivots are written, so they are not read."""
    product = (np.tril(output[0], -1) + np.eye(x.shape[-1])) @ np.triu(output[0])
    nearest = np.abs(product[..., None, :, :] - x[..., :, None, :]).max(-1).min(-1)
    return output[1].shape == x.shape[:-1] and bool(nearest.max() < 1e-4)


general, definite = matrices(_general), matrices(_definite)
SYSTEMS = RANKS | {"other": ["matrix", "vector"]}

OPS = table(
    op("det", general, RANKS, np.linalg.det),
    op("slogdet", general, RANKS, lambda x: tuple(np.linalg.slogdet(x))),
    op("logdet", definite, {"rank": [2, 3]}, lambda x: np.linalg.slogdet(x)[1], **_HALF_READ),
    op("inv", general, RANKS, np.linalg.inv),
    op("pinv", _to_cut, RANKS | FORMS | RCOND, np.linalg.pinv),
    op("matrix_power", general, RANKS | {"n": [2, 3, 1, -2]}, np.linalg.matrix_power),
    op(
        "matrix_rank",
        matrices(_deficient),
        RANKS | FORMS | {"tol": [None, 0.1]},
        np.linalg.matrix_rank,
        vacuous=True,
        differentiable=False,
    ),
    op("cholesky", definite, RANKS | UPPER, np.linalg.cholesky, **_HALF_READ),
    op(
        "cholesky_inverse",
        _factor,
        UPPER,
        lambda x, upper: np.linalg.inv(x.mT @ x if upper else x @ x.mT),
        **_HALF_READ,
    ),
    op("solve", _system, SYSTEMS, _solved),
    op("solve_triangular", _system, SYSTEMS | {"lower": [False, True]}, _solved, **_HALF_READ),
    op(
        "lstsq",
        _fitting,
        SYSTEMS | {"rank": [2]} | FORMS | RCOND,
        lambda a, b, rcond: np.linalg.lstsq(a, b, rcond)[0],
    ),
    op(
        "norm",
        lambda axis: signed.tensor(*("batch", "steps", 4)[axis is None :]),
        NORMS | KEEPDIMS,
        np.linalg.norm,
        illegal=_no_such_norm,
        # With `ord=0` it counts the non-zero elements, whatever their values.
        vacuous=lambda ord: ord == 0,
        differentiable=lambda ord: ord != 0,
    ),
    op("eig", general, RANKS, defined_by=are_eigenpairs),
    op("eigh", definite, RANKS, defined_by=are_rising_eigenpairs),
    op(
        "qr",
        general,
        RANKS | FORMS | {"mode": ["reduced", "complete"]},
        defined_by=is_qr,
        fixed=True,
    ),
    op(
        "svd",
        general,
        RANKS | FORMS | {"full_matrices": [True, False], "compute_uv": [True, False]},
        defined_by=is_svd,
        fixed=True,
    ),
    op("lu_factor", general, RANKS, defined_by=is_lu_of_reordered_rows, fixed=True),
    hard=(*CALLS, "empty"),
)
