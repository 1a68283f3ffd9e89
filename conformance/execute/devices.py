"""`--device cuda`: whether there is a GPU, and which backends see it."""

import ctypes
import functools
import platform
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from .. import environment
from ..environment import GPU_BACKENDS
from ..errors import UsageError
from ..paths import Runner
from ..tasks import SEES_GPU
from .pool import Job, Limits, Pool

_FIX = "Install its CUDA build, or leave the flag out to use the CPU."


def check_driver() -> None:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise UsageError(
            "--device cuda: this machine has no NVIDIA driver. Leave the flag out to use the CPU."
        ) from None


def choose_backends(device: str, named: Sequence[str]) -> list[str]:
    """What stands for `--backend`. If none is named, those that see no GPU are left out."""
    if device != "cuda" or named:
        return list(named)
    check_driver()
    installed = environment.installed_backends()
    able = [backend for backend in GPU_BACKENDS if backend in installed]
    with Pool(environment.find_keras(None), Limits(1), device) as pool:
        blind = _without_gpu(pool, able)
    if blind == able:
        raise UsageError(
            f"--device cuda: no installed backend ({', '.join(able)}) sees a GPU. Install a CUDA"
            " build of one, or leave the flag out to use the CPU."
        )
    for backend in blind:
        print(f"--device cuda: {backend} sees no GPU, and is left out.", file=sys.stderr)
    return [backend for backend in installed if backend not in blind]


def check_backends(pool: Pool, backends: Collection[str]) -> None:
    """A backend that quietly fell back to the CPU would make the run claim too much."""
    if pool.device != "cuda":
        return
    able = [backend for backend in GPU_BACKENDS if backend in backends]
    if not able:
        raise UsageError(f"--device cuda is for the backends {', '.join(GPU_BACKENDS)}.")
    for backend in _without_gpu(pool, able):
        raise UsageError(f"--device cuda: {backend} sees no GPU. {_FIX}")


def check_writers(pool: Pool, runners: Iterable[Runner]) -> None:
    """The same for each backend that `from` names."""
    writers = {runner.origin: runner for runner in runners} if pool.device == "cuda" else {}
    for backend in _without_gpu(pool, [each for each in GPU_BACKENDS if each in writers]):
        raise UsageError(
            f"--device cuda: {backend}, which writes the file of {writers[backend]}, sees no GPU."
            f" {_FIX}"
        )


def _without_gpu(pool: Pool, backends: Sequence[str]) -> list[str]:
    answers = pool.gather([Job(backend, "questions", SEES_GPU) for backend in backends])
    return [backend for backend, sees in zip(backends, answers, strict=True) if sees is not True]


@functools.cache
def processor() -> str:
    """Frameworks choose their kernels by its make and by its vector instructions."""
    file = Path("/proc/cpuinfo")
    told = file.read_text(encoding="utf-8") if file.exists() else ""
    name = re.search(r"model name\s*: (.*)", told)
    wide = " with AVX-512" * ("avx512f" in told)
    return name[1] + wide if name else platform.processor()
