"""Weights and inputs. They come from NumPy, so they are bit-identical on every backend."""

import copy
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import trees
from . import variants
from .case import Case, is_scalable
from .tensors import Sizes, Tensor
from .values import Draw, kept_steps

_DEEP_GAIN = 2  # At 1, MobileNetV3 hears a ten-thousandth of its input.


@dataclass(frozen=True)
class Sample:
    """One input at one choice of sizes."""

    values: np.ndarray
    draw: Draw | None  # How a script draws it again; without one, a script spells it out.
    kept: np.ndarray | None  # Under a mask variant, the steps that were not zeroed.


def weight_draw(name: str, shape: Sequence[int], dtype: str, deep: bool = False) -> Draw | None:
    """Keras's defaults hide faults: biases are zero, and deep models give nearly zero."""
    if deep and dtype == "int8":
        return Draw("integers", -127, 128)
    if "float" not in dtype or "state" in name:
        return None
    if deep and name == "kernel_scale":  # Divides an int8 kernel.
        return Draw("uniform", 600, 1200)
    if "variance" in name or "gamma" in name or name == "scale":
        return Draw("uniform", 0.5, 1.5)
    if "embeddings" in name:
        return Draw("normal", 0, 1)
    if len(shape) < 2 or "bias" in name or "beta" in name:
        return Draw("normal", 0, 0.2)
    fan_in: float = math.prod(shape[:-1])
    if deep and len(shape) > 2:  # Or the input would fade away behind the biases.
        is_depthwise = shape[-1] == 1
        fan_in = (math.prod(shape[:-2]) if is_depthwise else fan_in) / _DEEP_GAIN
    return Draw("normal", 0, float(f"{fan_in**-0.5:.2g}"))


def case_seed(case: Case, run_seed: int) -> int:
    """One seed for a whole grid, so that twins and shrunken cases keep their data."""
    return zlib.crc32(f"{case.grid.name}:{run_seed}".encode()) % 100_000


def as_dtype(values: np.ndarray, dtype: str) -> np.ndarray:
    if dtype == "string":
        return values.astype(str)
    if dtype == "bfloat16":
        import ml_dtypes

        return values.astype(ml_dtypes.bfloat16)
    return values.astype(dtype)


class Data:
    """One generator draws the weights, then the inputs: a repro does the same in a few lines."""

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

    def samples(self, sizes: Sizes, other: int = 0) -> list[Sample]:
        """A non-zero `other` gives different values, to see whether the model listens."""
        rng = np.random.default_rng([self.seed, other]) if other else copy.deepcopy(self._rng)
        return [
            self._sample(tensor, position, tensor.shape(sizes), rng, other)
            for position, tensor in enumerate(self.case.tensors)
        ]

    def inputs(self, sizes: Sizes, other: int = 0) -> Any:
        return trees.pack(self.case.structure, [s.values for s in self.samples(sizes, other)])

    def traced(self) -> list[Sample]:
        """What an exporter is shown. Run on the same values, a baked-in result would pass."""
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
        values = as_dtype(np.asarray(domain(rng, shape)), tensor.dtype)
        kept = None
        if self.case.masks(tensor):
            # Pooling over no step at all is 0/0, so a consumed mask has no empty row.
            empty = "mask_consumed" not in self.case.variant
            kept = kept_steps(shape[0], shape[1], swapped=position % 2 == 1, empty=empty)
            values[~kept] = 0
        return Sample(values, domain if isinstance(domain, Draw) else None, kept)
