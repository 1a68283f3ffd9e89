"""`--device cuda`: whether there is a GPU, and making it compute in real float32."""

import ctypes
import importlib
import os
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..environment import GPU_BACKENDS
from ..errors import UsageError

if TYPE_CHECKING:
    from .pool import Pool


def check_driver() -> None:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise UsageError(
            "--device cuda: this machine has no NVIDIA driver. Leave the flag out to use the CPU."
        ) from None


def check_backends(pool: "Pool", backends: Collection[str]) -> None:
    """A backend that quietly fell back to the CPU would make the run claim too much."""
    if pool.device != "cuda":
        return
    able = [backend for backend in GPU_BACKENDS if backend in backends]
    if not able:
        raise UsageError(f"--device cuda is for the backends {', '.join(GPU_BACKENDS)}.")
    for backend in able:
        if pool.ask(backend, SeesGpu()) is not True:
            raise UsageError(
                f"--device cuda: {backend} sees no GPU. Install its CUDA build, or leave the flag"
                " out to use the CPU."
            )


@dataclass(frozen=True)
class SeesGpu:
    def perform(self, bench: object) -> bool:
        name = os.environ["KERAS_BACKEND"]
        framework = importlib.import_module(name)
        if name == "torch":
            return bool(framework.cuda.is_available())
        if name == "tensorflow":
            return bool(framework.config.list_physical_devices("GPU"))
        try:
            return bool(framework.devices("cuda"))
        except RuntimeError:
            return False


def turn_off_tf32() -> None:
    """The frameworks' own switches. JAX's is an environment variable."""
    name = os.environ["KERAS_BACKEND"]
    if name == "torch":
        backends = importlib.import_module(name).backends
        backends.cuda.matmul.allow_tf32 = backends.cudnn.allow_tf32 = False
    elif name == "tensorflow":
        importlib.import_module(name).config.experimental.enable_tensor_float_32_execution(False)
