"""Inverses, determinants and Cholesky's factor, which ONNX lacks, as loops over the columns."""

from typing import Any

from conformance import Remedy

from . import _nesting
from ._control_flow import repeat
from ._frameworks import torch
from ._trace import DYNAMO, at


def _eliminated(a: Any, b: Any) -> tuple[Any, Any, Any]:
    """Gauss and Jordan's method, with pivots. It gives the solution, and the sign and the logarithm
    of the determinant."""
    size, last = a.shape[-1], a.ndim - 1
    rows = torch.arange(size).unsqueeze(-1)

    def body(step: Any, carried: Any) -> Any:
        both, sign, logarithm = carried
        heights = torch.where(rows >= step, at(both, step, last).abs().unsqueeze(-1), -1.0)
        best = heights.argmax(-2, keepdim=True)
        chosen = torch.where(rows == best, both, 0.0).sum(-2, keepdim=True)
        both = torch.where(rows == best, at(both, step, last - 1).unsqueeze(-2), both)
        pivot = at(chosen, step, last).unsqueeze(-1)
        cleared = both - at(both, step, last).unsqueeze(-1) * (chosen / pivot)
        turn = torch.where(best == step, 1.0, -1.0) * torch.sign(pivot)
        return [
            torch.where(rows == step, chosen / pivot, cleared),
            sign * turn[..., 0, 0],
            logarithm + pivot[..., 0, 0].abs().log(),
        ], []

    ones = torch.ones_like(a[..., 0, 0])
    (both, sign, logarithm), _ = repeat(size, [torch.cat([a, b], -1), ones, ones - 1], body)
    return both.index_select(last, torch.arange(b.shape[-1]) + size), sign, logarithm


def _solve(original: Any, a: Any, b: Any) -> Any:
    is_vector = b.ndim == 1 or b.ndim == a.ndim - 1
    b = b.unsqueeze(-1) if is_vector else b
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    x = _eliminated(a.expand(*batch, -1, -1), b.expand(*batch, -1, -1))[0]
    return x[..., 0] if is_vector else x


def _inverse(original: Any, a: Any) -> Any:
    places = torch.arange(a.shape[-1])
    return _eliminated(a, (places.unsqueeze(-1) == places).to(a.dtype).expand(a.shape))[0]


def _solve_triangular(original: Any, a: Any, b: Any, upper: bool) -> Any:
    return _solve(original, a.triu() if upper else a.tril(), b)


def _slogdet(original: Any, a: Any) -> Any:
    return _eliminated(a, a[..., :1])[1:]


def _cholesky(original: Any, a: Any, upper: bool = False) -> Any:
    last, rows = a.ndim - 1, torch.arange(a.shape[-1])

    def body(step: Any, carried: Any) -> Any:
        column = at(carried[0], step, last)
        column = torch.where(
            rows >= step, column / at(column, step, last - 1).sqrt()[..., None], 0.0
        )
        return [carried[0] - column.unsqueeze(-1) * column.unsqueeze(-2)], [column]

    (columns,) = repeat(a.shape[-1], [a], body)[1]
    return columns.movedim(0, last - upper)


def _cholesky_inverse(original: Any, factor: Any, upper: bool = False) -> Any:
    inverse = _inverse(None, factor.triu().mT if upper else factor.tril())
    return inverse.mT @ inverse


def _cumprod(original: Any, x: Any, dim: int, dtype: Any = None) -> Any:
    x, axis = x.to(dtype or x.dtype), dim % x.ndim

    def body(step: Any, carried: Any) -> Any:
        return (product := [carried[0] * at(x, step, axis)]), product

    start = torch.ones_like(x.select(axis, 0))
    return repeat(x.shape[axis], [start], body)[1][0].movedim(0, axis)


REMEDY = Remedy(
    "linear_algebra",
    "written as a loop over the columns",
    cures=[],
    runners=[DYNAMO],
    cases=["ops/inv"],
    edit=_nesting.edit,
    replaces={
        "torch.linalg.solve": _solve,
        "torch.linalg.inv": _inverse,
        "torch.linalg.solve_triangular": _solve_triangular,
        "torch.linalg.slogdet": _slogdet,
        "torch.linalg.cholesky": _cholesky,
        "torch.cholesky_inverse": _cholesky_inverse,
        "torch.cumprod": _cumprod,
    },
)
