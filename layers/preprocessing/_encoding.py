"""What the layers that turn values into indices share."""

from typing import Any

import numpy as np

from conformance import Dim, Tensor

MODES = ["int", "one_hot", "multi_hot", "count"]
# `one_hot` treats a last axis of size 1 in its own way, so that size is always static.
FORMS: dict[str, tuple[Any, ...]] = {
    "rows": ("batch", Dim("length", min=2)),
    "column": ("batch", 1),
    "flat": ("batch",),
    "nested": ("batch", "steps", 3),
}


def tensor(form: str, dtype: str, domain: Any) -> Tensor:
    return Tensor(*FORMS[form], dtype=dtype, values=domain)


def encode(indices: np.ndarray, mode: str, depth: int, amounts: Any = None) -> np.ndarray:
    """A negative index is dropped."""
    if mode == "int":
        return indices
    hot = (indices[..., None] == np.arange(depth)).astype(float)
    if mode == "one_hot":
        return hot[..., 0, :] if indices.ndim > 1 and indices.shape[-1] == 1 else hot
    if amounts is not None:
        hot = hot * amounts[..., None]
    return hot.max(axis=-2) if mode == "multi_hot" else hot.sum(axis=-2)


def has_policy(variant: frozenset[str]) -> bool:
    return any("float16" in name for name in variant)


def pools_batch(form: str, output_mode: str) -> bool:
    """A flat input is then one sample, and its only axis is no batch."""
    return form == "flat" and output_mode not in ("int", "one_hot")
