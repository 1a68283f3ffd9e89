"""`--device cuda`: whether there is a GPU."""

import ctypes
from collections.abc import Collection

from ..environment import GPU_BACKENDS
from ..errors import UsageError
from ..tasks import SeesGpu
from .pool import Pool


def check_driver() -> None:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise UsageError(
            "--device cuda: this machine has no NVIDIA driver. Leave the flag out to use the CPU."
        ) from None


def check_backends(pool: Pool, backends: Collection[str]) -> None:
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
