"""Has XLA compile without optimising. Eager JAX compiles an op for each shape, to run it once."""

import functools
import os
from pathlib import Path

_FLAGS = (
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
    " --xla_cpu_parallel_codegen_split_count=1",
    "--xla_cpu_use_fusion_emitters=false",
)


@functools.cache
def turn_on(scratch: str) -> None:
    """XLA reads its flags at the first op. It aborts on an unknown one, so a child goes first."""
    if os.environ.get("JAX_PLATFORMS") != "cpu":
        return
    usual, note = os.environ["XLA_FLAGS"], Path(scratch, "xla-flags")
    if not note.exists():
        choices = (" ".join([usual, *_FLAGS[:count]]) for count in (2, 1))
        (aside := note.with_suffix(f".{os.getpid()}")).write_text(
            next(filter(_works, choices), usual)
        )
        aside.replace(note)
    os.environ["XLA_FLAGS"] = note.read_text()


def _works(flags: str) -> bool:
    if (child := os.fork()) == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            os.environ["XLA_FLAGS"] = flags
            import jax

            jax.numpy.ones(2).block_until_ready()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0
