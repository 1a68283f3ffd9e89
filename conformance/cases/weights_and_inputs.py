"""Weights and inputs. They come from NumPy, so they are bit-identical on every backend."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import trees
from . import variants
from .case import Case
from .tensors import Sizes, Tensor, is_scalable
from .values import Draw, kept_steps

_DEEP_GAIN = 2  # With a gain of 1, only a ten-thousandth of MobileNetV3's input reaches its output.


@dataclass(frozen=True)
class Sample:
    """One input at one choice of sizes."""

    values: np.ndarray
    draw: Draw | None  # How a repro draws it again. Without one, the repro lists the values.
    kept: np.ndarray | None  # Under a mask variant, the steps that were not zeroed.


def weight_draw(name: str, shape: Sequence[int], dtype: str, deep: bool = False) -> Draw | None:
    """How to draw a weight, or `None` to keep it.

    Keras's initial weights hide faults: biases are zero, and deep models give nearly zero.
    """
    if deep and dtype == "int8":
        return Draw("integers", -127, 128)
    if "float" not in dtype or "state" in name or (deep and name == "g_idx"):
        return None
    if deep and name == "kernel_scale":  # An int8 kernel is divided by it.
        return Draw("uniform", 600, 1200)
    if "variance" in name or "gamma" in name or name == "scale":
        return Draw("uniform", 0.5, 1.5)
    if "embeddings" in name:
        return Draw("normal", 0, 1)
    if len(shape) < 2 or "bias" in name or "beta" in name:
        return Draw("normal", 0, 0.2)
    fan_in: float = math.prod(shape[:-1])
    if deep and len(shape) > 2:  # Larger kernels keep the biases from drowning the input.
        is_depthwise = shape[-1] == 1
        fan_in = (math.prod(shape[:-2]) if is_depthwise else fan_in) / _DEEP_GAIN
    return Draw("normal", 0, float(f"{fan_in**-0.5:.2g}"))


def case_seed(case: Case, run_seed: int) -> int:
    """All cases of a grid share a seed, so that changing an argument does not change the data."""
    return zlib.crc32(f"{case.grid.name}:{run_seed}".encode()) % 100_000


def as_dtype(values: np.ndarray, dtype: str) -> np.ndarray:
    if dtype == "string":
        return values.astype(str)
    if dtype == "bfloat16":
        import ml_dtypes

        return values.astype(ml_dtypes.bfloat16)
    return values.astype(dtype)


class Data:
    """A case's weights and inputs. One generator draws both, which keeps a repro short."""

    def __init__(self, case: Case, seed: int, variables: Sequence[Any]) -> None:
        self.case, self.seed = case, seed
        self._rng = np.random.default_rng(seed)
        own, deep = (
            case.grid.seeding.own_weights or case.ask(case.grid.seeding.given_weights),
            case.grid.sampling.deep,
        )
        self.draws = [
            None if own else weight_draw(v.name, v.shape, v.dtype, deep) for v in variables
        ]
        self.weights = [
            as_dtype(draw(self._rng, tuple(variable.shape)), variable.dtype) if draw else None
            for draw, variable in zip(self.draws, variables, strict=True)
        ]
        self._drawn: dict[object, list[np.ndarray]] = {}
        self._after_weights = self._rng.bit_generator.state

    def samples(self, sizes: Sizes, other: int = 0) -> list[Sample]:
        """A non-zero `other` gives other values, which show whether the output depends on them."""
        if other:
            rng = np.random.default_rng([self.seed, other])
        else:
            rng = self._rng
            rng.bit_generator.state = self._after_weights
        return [
            self._sample(tensor, position, tensor.shape(sizes), rng, other)
            for position, tensor in enumerate(self.case.tensors)
        ]

    def inputs(self, sizes: Sizes, other: int = 0) -> Any:
        """Every path and check asks for the same few, so whoever may change them must copy them."""
        key = (*sizes.items(), other)
        if key not in self._drawn:
            self._drawn[key] = [sample.values for sample in self.samples(sizes, other)]
        return trees.pack(self.case.structure, self._drawn[key])

    def traced(self) -> list[Sample]:
        """The inputs that an exporter traces on.

        With `traced_apart` they differ from those of the run, so that a baked-in result fails.
        """
        return self.samples(self.case.sizes[0], other=int(self.case.grid.seeding.traced_apart))

    def _sample(
        self,
        tensor: Tensor,
        position: int,
        shape: tuple[int, ...],
        rng: np.random.Generator,
        other: int,
    ) -> Sample:
        domain = tensor.values
        if not isinstance(domain, Draw):
            rng = np.random.default_rng([self.seed, other, position + 1])
        elif is_scalable(tensor) and (scale := variants.on_axis(self.case.variant, "scale")):
            factor = variants.SCALES[scale]
            domain = Draw("normal", domain.first * factor, domain.second * factor)
        values = as_dtype(
            np.zeros(shape) if 0 in shape else np.asarray(domain(rng, shape)), tensor.dtype
        )
        kept = None
        if self.case.masks(tensor):
            # Pooling over no step at all is 0/0, so a consumed mask has no empty row.
            empty = "mask_consumed" not in self.case.variant
            kept = kept_steps(shape[0], shape[1], swapped=position % 2 == 1, empty=empty)
            values[~kept] = 0
        return Sample(values, domain if isinstance(domain, Draw) else None, kept)
