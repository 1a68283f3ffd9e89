"""Gradients of ops whose own cases cannot have one.

Some take only matrices of one form, and others may give any sign to a vector. Here the input is put
into that form first, and the output is one that no choice of sign changes.
"""

from typing import Any

import numpy as np
from keras import ops
from scipy import ndimage

from conformance import Tensor, values
from conformance.cases.grid import Grid, Table, routine


def _graded(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """A rising diagonal keeps the eigenvalues positive and apart, and needs no pivoting."""
    return rng.uniform(-0.3, 0.3, shape) + np.eye(shape[0], shape[1]) * (
        2 + 2 * np.arange(shape[1])
    )


SQUARE = Tensor(3, 3, values=_graded)
TALL = Tensor(4, 3, values=_graded)


def symmetric(x: Any) -> Any:
    return (x + ops.transpose(x)) / 2


def cholesky(x: Any, upper: bool) -> Any:
    return ops.cholesky(symmetric(ops.convert_to_tensor(x)), upper=upper)


def logdet(x: Any) -> Any:
    return ops.logdet(symmetric(ops.convert_to_tensor(x)))


def cholesky_inverse(x: Any, upper: bool) -> Any:
    return ops.cholesky_inverse(ops.triu(x) if upper else ops.tril(x), upper=upper)


def solve_triangular(x: Any, b: Any, lower: bool) -> Any:
    return ops.solve_triangular(ops.tril(x) if lower else ops.triu(x), b, lower=lower)


def eigh(x: Any) -> Any:
    scales, vectors = ops.eigh(symmetric(ops.convert_to_tensor(x)))
    return scales, ops.square(vectors)


def qr(x: Any) -> Any:
    return [ops.square(factor) for factor in ops.qr(x)]


def svd(x: Any) -> Any:
    return [ops.square(factor) for factor in ops.svd(x, full_matrices=False)]


def lu_factor(x: Any) -> Any:
    return ops.lu_factor(x)[0]


def affine_transform(x: Any, change: Any) -> Any:
    """The last two numbers stay zero, as they do in every affine map."""
    transform = ops.pad(ops.add(change, [1.0, 0.0, 0.0, 0.0, 1.0, 0.0]), [(0, 2)])
    return ops.image.affine_transform(x, transform, fill_mode="nearest")


def _warped(x: np.ndarray, change: np.ndarray) -> np.ndarray:
    row, column, channel = np.indices(x.shape)
    a0, a1, a2, b0, b1, b2 = change
    places = [row + b0 * column + b1 * row + b2, column + a0 * column + a1 * row + a2, channel]
    return np.asarray(ndimage.map_coordinates(x, places, order=1, mode="nearest"))


def _eigenpairs(x: np.ndarray) -> Any:
    scales, vectors = np.linalg.eigh((x + x.T) / 2)
    return scales, vectors**2


def _inverse(x: np.ndarray, upper: bool) -> np.ndarray:
    lower = np.tril(x.T if upper else x)
    return np.linalg.inv(lower @ lower.T)


def _eliminated(x: np.ndarray) -> np.ndarray:
    for k in range(len(x)):
        x[k + 1 :, k] /= x[k, k]
        x[k + 1 :, k + 1 :] -= np.outer(x[k + 1 :, k], x[k, k + 1 :])
    return x


def _row(function: Any, inputs: dict[str, Tensor], formula: Any, **vary: Any) -> Grid:
    name = function.__name__
    public = f"ops.{name}" if hasattr(ops, name) else f"ops.image.{name}"
    return routine(
        function,
        name,
        inputs,
        vary=vary,
        formula=formula,
        about=[public],
    )


CASES = Table(
    [
        _row(
            cholesky,
            {"x": SQUARE},
            lambda x, upper: np.linalg.cholesky((x + x.T) / 2, upper=upper),
            upper=[False, True],
        ),
        _row(logdet, {"x": SQUARE}, lambda x: np.linalg.slogdet((x + x.T) / 2)[1]),
        _row(cholesky_inverse, {"x": SQUARE}, _inverse, upper=[False, True]),
        _row(
            solve_triangular,
            {"x": SQUARE, "b": Tensor(3, 2)},
            lambda x, b, lower: np.linalg.solve(np.tril(x) if lower else np.triu(x), b),
            lower=[False, True],
        ),
        _row(eigh, {"x": SQUARE}, _eigenpairs),
        _row(qr, {"x": TALL}, lambda x: [factor**2 for factor in np.linalg.qr(x)]),
        _row(svd, {"x": TALL}, lambda x: [f**2 for f in np.linalg.svd(x, full_matrices=False)]),
        _row(lu_factor, {"x": SQUARE}, _eliminated),
        _row(
            affine_transform,
            {"x": Tensor(4, 5, 2), "change": Tensor(6, values=values.uniform(-0.3, 0.3))},
            _warped,
        ),
    ]
)
