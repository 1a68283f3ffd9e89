"""LoRA: the change that two factors make to a weight, before or after it is quantized."""

from typing import Any

import keras
import numpy as np

LORA: dict[str, list[Any]] = {
    "lora": [None, "before", "after", "untrained"],
    "lora_alpha": [None, 3],
}
RANK = 2


def adapt(layer: Any, a: Any, b: Any, lora_alpha: int | None) -> None:
    layer.enable_lora(
        len(b),
        lora_alpha,
        a_initializer=lambda shape, dtype: keras.ops.reshape(a, shape),
        b_initializer=lambda shape, dtype: keras.ops.reshape(b, shape),
    )


def prepare(layer: Any, scheme: Any, axes: Any, lora: Any, a: Any, b: Any, lora_alpha: Any) -> None:
    """Quantizes the layer, and enables LoRA before or after that."""
    if lora == "before":
        adapt(layer, a, b, lora_alpha)
    scheme(layer, axes)
    if lora == "after":
        adapt(layer, a, b, lora_alpha)
    if lora == "untrained":
        layer.enable_lora(len(b), lora_alpha)


def split(weight: Any, lora_alpha: int) -> tuple[Any, Any, Any]:
    """A base that quantizing does not change, and two factors that turn it into the weight.

    A save merges the three and quantizes again. So it rounds the weight, which is on no tie.
    """
    base, rank = 0.6 * (weight > 0), weight.shape[-1]
    b = np.triu(np.ones((rank, rank)))
    a = (weight - base) @ np.linalg.inv(b) * rank / lora_alpha
    return base.astype("float32"), a.astype("float32"), b.astype("float32")


def change(lora: str | None, a: np.ndarray, b: np.ndarray, lora_alpha: int | None) -> np.ndarray:
    """Until they are trained, the factors change nothing."""
    return (lora in ("before", "after")) * (lora_alpha or RANK) / RANK * (a @ b)


def illegal(scheme: str, lora: str | None, lora_alpha: int | None = None) -> bool:
    """Keras refuses LoRA in the modes `float8` and `ternary`."""
    return scheme in ("float8", "ternary") if lora else lora_alpha is not None


def illegal_to_merge(scheme: str, lora: str | None) -> bool:
    """The custom quantizers' large epsilon would change the base of `split`."""
    return illegal(scheme, lora) or (lora is not None and scheme.endswith("custom"))
