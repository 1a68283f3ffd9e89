"""The labels and predictions that losses are given. Each domain draws with the classes last."""

from typing import Any

import numpy as np

from conformance import Tensor, values
from conformance.cases.values import Domain, Shape

CLASSES = 4
AXES: dict[int, tuple[Any, ...]] = {
    1: ("batch",),
    2: ("batch", CLASSES),
    3: ("batch", "steps", CLASSES),
}


def sizes(rank: int) -> list[dict[str, int]]:
    """Every grid has the same few shapes, since JAX compiles each op for each."""
    rows = [{"batch": 3, "steps": 5}, {"batch": 1, "steps": 1}]
    return rows if rank == 3 else [{"batch": row["batch"]} for row in rows]


def _ids(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """The classes occur about equally often."""
    count = int(np.prod(shape))
    return rng.permutation(max(count, CLASSES))[:count].reshape(shape) % CLASSES


def _one_hot(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    return np.eye(CLASSES)[_ids(rng, shape[:-1])]


def _distribution(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    scores = rng.uniform(0.1, 1, shape) ** 2
    return scores / scores.sum(-1, keepdims=True)


def _unit_vectors(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    vectors = rng.normal(size=shape)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _texts(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Each row has one label fewer than the last, and is padded with blanks."""
    lengths = shape[1] - np.arange(shape[0])[:, None] % shape[1]
    return rng.integers(1, CLASSES, shape) * (np.arange(shape[1]) < lengths)


def _mixed(usual: Domain, special: Domain, start: int = 1) -> Domain:
    """Every third row is special."""

    def draw(rng: np.random.Generator, shape: Shape) -> np.ndarray:
        rows = usual(rng, shape).reshape(-1, shape[-1])
        rows[start::3] = special(rng, rows[start::3].shape)
        return rows.reshape(shape)

    return draw


_ZERO, _BITS = values.one_of([0]), values.integers(0, 2)
_CHANCES, _LOGITS = values.uniform(0.05, 0.95), values.uniform(-3, 3)
_WHOLE: dict[str, Domain] = {
    "bits": _BITS,
    "some_empty": _mixed(lambda rng, shape: 1 - _one_hot(rng, shape), _ZERO),
    "signs": values.one_of([-1, 1]),
    "counts": values.integers(0, 6),
    "one_hot": _one_hot,
    "one_hot_signs": lambda rng, shape: 2 * _one_hot(rng, shape) - 1,
    "ids": _ids,
    "id_column": _ids,
    "texts": _texts,
}
_SMOOTH: dict[str, Domain] = {
    "signed": values.normal(),
    "wide": values.normal(0, 100),
    "positive": values.uniform(0.2, 3),
    "far_from_zero": lambda rng, shape: rng.uniform(0.5, 2, shape) * rng.choice([-1, 1], shape),
    "chances": _CHANCES,
    "distribution": _distribution,
    "unit_vectors": _unit_vectors,
    "logits": _LOGITS,
    "large_logits": lambda rng, shape: rng.uniform(20, 40, shape) * (2 * _one_hot(rng, shape) - 1),
    # These pass through Keras's activation of that name. They are never large: TensorFlow then
    # goes back to the logits on purpose, where the other backends clip.
    "softmax": _LOGITS,
    "sigmoid": _LOGITS,
}
# A loss has no slope at these.
EDGES: dict[str, Domain] = {
    "some_zero": _mixed(values.uniform(0.2, 3), _ZERO),
    "others_zero": _mixed(values.normal(), _ZERO, start=2),
    "some_blank": _mixed(_CHANCES, _ZERO),
    "some_0_or_1": _mixed(_CHANCES, _BITS),
    "some_certain": _mixed(_distribution, _one_hot),
    "out_of_range": _mixed(_CHANCES, values.one_of([-0.5, 1.5])),
}
DOMAINS = _WHOLE | _SMOOTH | EDGES


def tensor(domain: str, axes: tuple[Any, ...], axis: Any = -1, void: int | None = None) -> Tensor:
    """An `axis` of 1 puts the classes second. Every third class id is `void`, if that is given."""
    place = 1 if axis == 1 else len(axes) - 1
    others = axes[:-1]

    def draw(rng: np.random.Generator, shape: Shape) -> np.ndarray:
        if domain == "ids":
            drawn = _ids(rng, shape)
        else:
            last = (*shape[:place], *shape[place + 1 :], shape[place])
            drawn = np.moveaxis(DOMAINS[domain](rng, last), -1, place)
        if void is not None:
            drawn.flat[::3] = void
        return drawn

    classes = {"ids": (), "id_column": (1,)}.get(domain, axes[-1:])
    dtype = "int32" if domain in _WHOLE else "float32"
    return Tensor(*others[:place], *classes, *others[place:], dtype=dtype, values=draw)
