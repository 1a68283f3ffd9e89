"""FeatureSpace encodes each column of a table, crosses some, and joins the results."""

import tempfile
from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine

from .._routines import from_config, functions
from ._hashes import bucket, cross
from ._kinds import tokens
from ._lookup import learn
from ._pipelines import in_tf_data

BINS, HASHES, CROSSES = 4, 6, 5
# Each column is named after its kind of feature. The values are the arguments of Keras's method.
TUNED: dict[str, dict[str, Any]] = {
    "float": {},
    "float_discretized": {"num_bins": BINS},
    "float_normalized": {},
    "float_rescaled": {"scale": 0.5, "offset": -2.0},
    "integer_categorical": {"max_tokens": 6, "num_oov_indices": 2},
    "integer_hashed": {"num_bins": HASHES + 1},
    "string_categorical": {"max_tokens": 6, "num_oov_indices": 2},
    "string_hashed": {"num_bins": HASHES + 1},
}
CROSSED = ("integer_hashed", "string_hashed")
LEARNING = ("discretized", "normalized", "categorical")


def _names(features: str) -> list[str]:
    return [name for name in TUNED if features != "fixed" or not name.endswith(LEARNING)]


def _table(x: np.ndarray, features: str) -> dict[str, np.ndarray]:
    forms = {"float": x.astype("float32"), "integer": x, "string": tokens(x, "StringLookup")}
    table = {name: forms[name.split("_")[0]] for name in _names(features)}
    if "float_discretized" in table:  # Even data, and samples that avoid its quartiles.
        spread = np.arange(60) if len(x) == 60 else x % BINS * 15 + 2 + x
        table["float_discretized"] = spread.astype("float32")
    return table


def _space(features: str, output_mode: str) -> Any:
    kind = keras.utils.FeatureSpace
    if features in ("named", "fixed"):
        sizes = {"crossing_dim": CROSSES, "hashing_dim": HASHES, "num_discretization_bins": BINS}
        return kind({name: name for name in _names(features)}, output_mode, [CROSSED], **sizes)
    mode = {"output_mode": "int"} if features == "indices" else {}
    made = {
        name: getattr(kind, name)(**args, **(mode if args and "scale" not in args else {}))
        for name, args in TUNED.items()
    }
    if features == "own":
        given = keras.layers.Normalization(mean=1.0, variance=4.0)
        made["float"] = kind.feature("float32", given, "float")
    return kind(made, output_mode, [kind.cross(CROSSED, CROSSES, **mode)])


def from_dict(space: Any, table: Any) -> Any:
    space.adapt(table)
    return space


def from_batches(space: Any, table: Any) -> Any:
    import tensorflow as tf

    space.adapt(tf.data.Dataset.from_tensor_slices(table).batch(25), verbose=0)
    return space


def config_first(space: Any, table: Any) -> Any:
    return from_dict(from_config(space), table)


def saved_after(space: Any, table: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        from_dict(space, table).save(f"{folder}/space.keras")
        return keras.saving.load_model(f"{folder}/space.keras")


def twice(space: Any, table: Any) -> Any:
    other = {
        name: column if column.dtype.kind == "U" else column + 70 for name, column in table.items()
    }
    return from_dict(from_dict(space, other), table)


def batch(space: Any, table: Any) -> Any:
    """It also checks the symbolic tensors that a model would be made from."""
    result = space(table)
    assert sorted(space.get_inputs()) == sorted(table)
    declared = keras.tree.flatten(space.get_encoded_features())
    assert [t.shape[1:] for t in declared] == [t.shape[1:] for t in keras.tree.flatten(result)]
    return result


def samples(space: Any, table: Any) -> Any:
    rows = [{name: column[row].item() for name, column in table.items()} for row in range(3)]
    return keras.tree.map_structure(lambda *each: keras.ops.stack(list(each)), *map(space, rows))


def piped(space: Any, table: Any) -> Any:
    return in_tf_data(space, table)


def encoded(data: Any, x: Any, features: str, output_mode: str, life: Any, call: Any) -> Any:
    space = life(_space(features, output_mode), _table(data, features))
    result = call(space, _table(x, features))
    return [result[name] for name in sorted(result)] if output_mode == "dict" else result


def _categories(data: Any, x: Any, tuned: bool) -> tuple[Any, int]:
    unknown = 1 + tuned
    known = learn([data.tolist()], 6 - unknown if tuned else None)[0]

    def index(token: Any) -> int:
        if token in known:
            return unknown + known.index(token)
        return bucket(token, unknown) if isinstance(token, str) else token % unknown

    return np.array([index(token) for token in x.tolist()]), unknown + len(known)


def _formula(data: np.ndarray, x: np.ndarray, features: str, output_mode: str) -> Any:
    tuned = features not in ("named", "fixed")
    old, new = _table(data, "named"), _table(x, "named")
    indices = {"float_discretized": (x % BINS, BINS)}
    for name in "integer_categorical", "string_categorical":
        indices[name] = _categories(old[name], new[name], tuned)
    for name in CROSSED:
        indices[name] = np.array([bucket(t, HASHES + tuned) for t in new[name]]), HASHES + tuned
    pairs = zip(*(indices[name][0] for name in CROSSED), strict=True)
    crossing = "_X_".join(CROSSED)
    indices[crossing] = np.array([cross(pair) % CROSSES for pair in pairs]), CROSSES
    columns = {
        "float": (x[:, None] - 1) / 2 if features == "own" else x[:, None] * 1.0,
        "float_normalized": (x[:, None] - data.mean()) / data.std(),
        "float_rescaled": x[:, None] * 0.5 - 2 if tuned else x[:, None] * 1.0,
    }
    for name, (found, depth) in indices.items():
        columns[name] = found[:, None] if features == "indices" else np.eye(depth)[found]
    names = [*_names(features), crossing]
    if output_mode == "dict":
        return [columns[name] for name in sorted(names)]
    return np.hstack([columns[name] for name in names])


def _samples(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """The last is in no vocabulary."""
    return np.append(rng.choice(np.arange(1, 9), shape[0] - 1, replace=False), rng.integers(9, 12))


CASES = Table(
    [
        routine(
            encoded,
            "feature_space",
            {
                "data": Tensor(60, dtype="int64", values=values.integers(1, 9)),
                "x": Tensor(3, dtype="int64", values=_samples),
            },
            vary={
                "features": ["named", "fixed", "own", "indices"],
                "output_mode": ["concat", "dict"],
                "life": functions(from_dict, from_batches, config_first, saved_after, twice),
                "call": functions(batch, samples, piped),
            },
            illegal=lambda features, output_mode: features == "indices" and output_mode == "concat",
            formula=_formula,
            # An index may be 0 in all three samples.
            vacuous=lambda features: features == "indices",
            about=["utils.FeatureSpace"],
            differentiable=False,
        )
    ]
)
