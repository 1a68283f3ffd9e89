"""Makes a model that samples a function of its noise, so that its outputs can be compared."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np
from keras import ops

from .replacing import replaced

# Standard normal values, those of them within two deviations, or values from 0 to 1.
Kind = Literal["normal", "truncated_normal", "uniform"]
Source = Callable[[Kind, tuple[Any, ...]], Any]  # Gives the next draw, of that shape.
_SOURCES: list[Source] = []


def fixed_source() -> Callable[[Kind, tuple[int, ...]], np.ndarray]:
    """Each such source gives the same draws, on every backend."""
    count = itertools.count()

    def draw(kind: Kind, shape: tuple[int, ...]) -> np.ndarray:
        rng, shape = np.random.default_rng(next(count)), tuple(map(int, shape))
        values = rng.random(shape) if kind == "uniform" else rng.normal(size=shape)
        return np.asarray(np.fmod(values, 2) if kind == "truncated_normal" else values, "float32")

    return draw


@contextlib.contextmanager
def drawn_from(source: Source) -> Iterator[None]:
    """`keras.random` works from this source's draws. An outer source goes before an inner one."""
    _SOURCES.append(source)
    try:
        with replaced(_REPLACEMENTS if len(_SOURCES) == 1 else {}):
            yield
    finally:
        _SOURCES.pop()


def hold(model: Any) -> None:
    """From now on, each call of the model gets the same noise."""
    call = model.call

    @functools.wraps(call)
    def held(*args: Any, **options: Any) -> Any:
        with drawn_from(fixed_source()):
            return call(*args, **options)

    model.call, model.holds_its_noise = held, True


def _draw(kind: Kind, shape: Any) -> Any:
    return ops.convert_to_tensor(_SOURCES[0](kind, tuple(shape)))


def _normal(
    kind: Kind,
    original: Any,
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = None,
    seed: Any = None,
) -> Any:
    return ops.cast(_draw(kind, shape) * stddev + mean, dtype or "float32")


def _uniform(
    original: Any, shape: Any, minval: Any = 0, maxval: Any = 1, dtype: Any = None, seed: Any = None
) -> Any:
    return ops.cast(_draw("uniform", shape) * (maxval - minval) + minval, dtype or "float32")


def _randint(
    original: Any, shape: Any, minval: Any, maxval: Any, dtype: Any = "int32", seed: Any = None
) -> Any:
    return ops.cast(ops.floor(_uniform(original, shape, minval, maxval)), dtype)


def _categorical(
    original: Any, logits: Any, num_samples: int, dtype: Any = "int32", seed: Any = None
) -> Any:
    edges = ops.cumsum(ops.softmax(logits), axis=-1)[:, None, :-1]
    drawn = _draw("uniform", (ops.shape(logits)[0], num_samples))
    return ops.cast(ops.sum(ops.cast(edges <= drawn[..., None], "int32"), axis=-1), dtype)


def _dropout(
    original: Any, inputs: Any, rate: Any, noise_shape: Any = None, seed: Any = None
) -> Any:
    own = ops.shape(inputs)
    shape = [own[axis] if size is None else size for axis, size in enumerate(noise_shape or own)]
    return ops.where(_draw("uniform", shape) >= rate, inputs / (1 - rate), ops.zeros_like(inputs))


_REPLACEMENTS: dict[str, Callable[..., Any]] = {
    "backend.random.normal": functools.partial(_normal, "normal"),
    "backend.random.truncated_normal": functools.partial(_normal, "truncated_normal"),
    "backend.random.uniform": _uniform,
    "backend.random.randint": _randint,
    "backend.random.categorical": _categorical,
    "backend.random.dropout": _dropout,
    # A recurrent layer draws its dropout masks ahead, even where it will not use them.
    "keras.layers.RNN._maybe_config_dropout_masks": lambda *args: None,
}
