"""Preprocessing layers on lists, arrays, scalars, and sparse and ragged tensors."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine

from .._routines import COPIES, functions
from ._encoding import encode
from ._hashes import bucket, cross
from ._kinds import LOOKUPS, looked_up, tokens, written
from ._lookup import weigh
from ._pipelines import in_tf_data

KNOWN = np.array([5, 2, 7, 3])
IDF = [0.25, 0.75, 0.6, 1.4]
DEPTH = 9
ARGS: dict[str, dict[str, Any]] = {
    "IntegerLookup": {"vocabulary": KNOWN.tolist()},
    "StringLookup": {"vocabulary": tokens(KNOWN, "StringLookup").tolist()},
    "TextVectorization": {"vocabulary": tokens(KNOWN, "StringLookup").tolist()},
    "Hashing": {"num_bins": DEPTH},
    "HashedCrossing": {"num_bins": DEPTH},
    "CategoryEncoding": {"num_tokens": DEPTH},
    "Discretization": {"bin_boundaries": [2.5, 4.5, 7.5]},
    "Normalization": {"axis": None, "mean": 3.0, "variance": 4.0},
    "Rescaling": {"scale": 0.5, "offset": -1.5},
}
NUMERIC = ("Normalization", "Rescaling")


def make(layer: str, mode: str, **args: Any) -> Any:
    if layer not in NUMERIC:
        args["output_mode"] = mode
    if mode == "tf_idf":
        args["idf_weights"] = IDF
    return getattr(keras.layers, layer)(**ARGS[layer], **args)


def _samples(x: np.ndarray, layer: str) -> Any:
    if layer == "HashedCrossing":
        return x.ravel(), x.ravel() + 3
    return x if layer in ("Hashing", "CategoryEncoding") else written(x, layer)


def _formula(x: np.ndarray, layer: str, mode: str) -> np.ndarray:
    if layer in NUMERIC:
        return (x - 3) / 2
    if layer in LOOKUPS:
        return looked_up(x, tokens(KNOWN, layer).tolist(), IDF, layer, mode)
    if layer == "Discretization":
        return encode((x[..., None] > ARGS[layer]["bin_boundaries"]).sum(-1), mode, 4)
    if layer == "Hashing":
        x = np.vectorize(lambda token: bucket(token, DEPTH))(x)
    if layer == "HashedCrossing":
        x = np.array([cross([token, token + 3]) % DEPTH for token in x.flat])
    return encode(x, mode, DEPTH)


def _no_such_mode(layer: str, mode: str) -> bool:
    return any(
        [
            layer in NUMERIC and mode != "int",
            layer == "CategoryEncoding" and mode == "int",
            layer == "HashedCrossing" and mode not in ("int", "one_hot"),
            layer == "TextVectorization" and mode == "one_hot",
            layer not in LOOKUPS and mode == "tf_idf",
        ]
    )


def arrays(made: Any, x: Any) -> Any:
    return made(x)


def lists(made: Any, x: Any) -> Any:
    return made(keras.tree.map_structure(np.ndarray.tolist, x))


def floats(made: Any, x: Any) -> Any:
    return made(x.astype("float32"))


def piped(made: Any, x: Any) -> Any:
    return in_tf_data(made, x)


def piped_pipeline(made: Any, x: Any) -> Any:
    return in_tf_data(keras.layers.Pipeline([made]), x)


def dense(x: Any, layer: str, mode: str, form: Any, copy: Any) -> Any:
    made = copy(make(layer, mode))
    if layer == "Normalization":  # It asks for that where it gets no tensor of the backend.
        made.build(x.shape)
    return form(made, _samples(x, layer))


def _not_dense(layer: str, mode: str, form: str) -> bool:
    return _no_such_mode(layer, mode) or (form == "floats" and layer != "Hashing")


def scalars(x: Any, layer: str, mode: str) -> Any:
    """Each output, and the shape inferred for one, after a 1 so that it is not empty."""
    made, samples = make(layer, mode), _samples(x[:1], layer)
    each = zip(*samples, strict=True) if isinstance(samples, tuple) else samples[0]
    outputs = [made(keras.tree.map_structure(np.array, one)) for one in each]
    if layer == "HashedCrossing":  # It infers shapes for batches only.
        return [keras.ops.stack(outputs), np.array([1, *outputs[0].shape])]
    return [keras.ops.stack(outputs), np.array([1, *made.compute_output_spec(_scalar()).shape])]


def _scalar() -> Any:
    return keras.KerasTensor(())


def _scalars(x: np.ndarray, layer: str, mode: str) -> list[np.ndarray]:
    found = _formula(x[:1].T, layer, mode)
    found = found.ravel() if mode == "int" else found
    return [found, np.array([1, *found.shape[1:]])]


def _present(x: np.ndarray) -> np.ndarray:
    """Each row is a token shorter than the one before."""
    return np.add.outer(np.arange(len(x)), np.arange(x.shape[1])) < x.shape[1]


def uneven(x: Any, layer: str, mode: str, container: str) -> Any:
    """In a pipeline, where every backend has TensorFlow's containers."""
    import tensorflow as tf

    rows = tf.ragged.boolean_mask(_samples(x, layer), _present(x))
    result = in_tf_data(make(layer, mode), rows if container == "ragged" else rows.to_sparse())
    if isinstance(result, tf.SparseTensor):
        return tf.sparse.to_dense(result, -1)
    return result.to_tensor(-1) if isinstance(result, tf.RaggedTensor) else result


def _uneven(x: np.ndarray, layer: str, mode: str) -> np.ndarray:
    indices = np.where(_present(x), _formula(x, layer, "int"), -1)
    result = encode(indices, mode, len(KNOWN) + 1 if layer in LOOKUPS else DEPTH)
    return weigh(result, IDF, 1) if mode == "tf_idf" else result


def encoded(x: Any, layer: str, mode: str, sparse: bool, copy: Any) -> Any:
    return _with_kind(copy(make(layer, mode, sparse=sparse))(_samples(x, layer)), "Sparse", "BCOO")


def _with_kind(result: Any, *names: str) -> list[Any]:
    return [result, np.array([1, type(result).__name__.startswith(names)], "int32")]


def shout(text: Any) -> Any:
    """Keras hands it a NumPy array, except on TensorFlow."""
    import tensorflow as tf

    return np.char.upper(text) if isinstance(text, np.ndarray) else tf.strings.upper(text)


def at_commas(text: Any) -> Any:
    import tensorflow as tf

    return tf.strings.split(text, ",")


def text(x: Any, texts: str, ragged: bool, length: Any, copy: Any) -> Any:
    """With functions of the user's to standardize and to split."""
    words = tokens(x, "TextVectorization")
    rows = np.array([",".join(row[kept]) for row, kept in zip(words, _present(x), strict=True)])
    made = keras.layers.TextVectorization(
        standardize=shout,
        split=at_commas,
        vocabulary=[f"W{token}" for token in KNOWN],
        ragged=ragged,
        output_sequence_length=length,
    )
    with keras.saving.custom_object_scope({"shout": shout, "at_commas": at_commas}):
        made = copy(made)
    forms = {"list": rows.tolist(), "str": rows, "bytes": rows.astype("S")}
    return _with_kind(made(forms.get(texts, rows.astype("S").astype(object))), "Ragged")


def _text(x: np.ndarray, ragged: bool, length: Any) -> list[np.ndarray]:
    indices = _formula(x, "TextVectorization", "int") * _present(x)
    if length and not ragged:
        indices = np.pad(indices, [(0, 0), (0, length)])
    return [indices[:, :length], np.array([1, ragged], "int32")]


_X = {"x": Tensor(4, 5, dtype="int64", values=values.integers(1, DEPTH))}
_ABOUT = {"about": lambda layer: [layer]}
_ENCODERS = [layer for layer in ARGS if layer not in NUMERIC]

CASES = Table(
    [
        routine(
            dense,
            "dense_inputs",
            _X,
            vary={
                "layer": list(ARGS),
                "mode": ["int", "one_hot", "count"],
                "form": functions(arrays, lists, floats, piped, piped_pipeline),
                **COPIES,
            },
            illegal=_not_dense,
            formula=_formula,
            **_ABOUT,
            differentiable=False,
        ),
        routine(
            scalars,
            "scalar_inputs",
            _X,
            vary={
                "layer": [layer for layer in _ENCODERS if layer != "TextVectorization"],
                "mode": ["int", "count"],
            },
            illegal=_no_such_mode,
            formula=_scalars,
            **_ABOUT,
            differentiable=False,
        ),
        routine(
            uneven,
            "uneven_inputs",
            _X,
            vary={
                "layer": ["StringLookup", "IntegerLookup", "Hashing"],
                "mode": ["int", "multi_hot", "count", "tf_idf"],
                "container": ["ragged", "sparse"],
            },
            together=[["layer", "mode", "container"]],
            illegal=_no_such_mode,
            formula=_uneven,
            **_ABOUT,
            differentiable=False,
        ),
        routine(
            encoded,
            "sparse_outputs",
            _X,
            vary={
                "layer": _ENCODERS,
                "mode": ["multi_hot", "one_hot", "count", "tf_idf"],
                "sparse": [True],
                **COPIES,
            },
            illegal=lambda layer, mode: (
                _no_such_mode(layer, mode) or (layer in LOOKUPS and mode == "one_hot")
            ),
            formula=lambda x, layer, mode: [_formula(x, layer, mode), np.ones(2, "int32")],
            **_ABOUT,
            differentiable=False,
        ),
        routine(
            text,
            "own_tokenizer",
            _X,
            vary={
                "texts": ["list", "str", "bytes", "objects"],
                "ragged": [False, True],
                "length": [None, 3, 7],
                **COPIES,
            },
            formula=_text,
            about=["TextVectorization"],
            differentiable=False,
        ),
    ]
)
