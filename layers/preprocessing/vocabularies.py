"""A vocabulary means the same however it is given, and is read back as it was given."""

import pathlib
import tempfile
from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine

from .._routines import from_config, functions
from ._kinds import LOOKUPS, looked_up, reloaded, tokens, written

KNOWN = np.array([5, 2, 7, 3, 1, 4, 6])
IDF = [0.25, 0.75, 0.6, 1.4, 0.9, 2.0, 0.3]


def as_list(kind: Any, known: Any, idf: Any, **args: Any) -> Any:
    return kind(vocabulary=known.tolist(), idf_weights=idf, **args)


def as_array(kind: Any, known: Any, idf: Any, **args: Any) -> Any:
    return kind(vocabulary=known, idf_weights=idf and np.array(idf, "float32"), **args)


def as_tensor(kind: Any, known: Any, idf: Any, **args: Any) -> Any:
    import tensorflow as tf

    return kind(vocabulary=tf.constant(known), idf_weights=idf and tf.constant(idf), **args)


def as_file(kind: Any, known: Any, idf: Any, **args: Any) -> Any:
    """The file is gone before the layer is used or saved."""
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "tokens.txt")
        path.write_text("".join(f"{token}\n" for token in known))
        return kind(vocabulary=str(path), **args)


def set_later(kind: Any, known: Any, idf: Any, **args: Any) -> Any:
    made = kind(**args)
    made.set_vocabulary(known.tolist(), idf_weights=idf)
    return made


def from_another(kind: Any, known: Any, idf: Any, **args: Any) -> Any:
    """This vocabulary starts with the special tokens, which then need their weights."""
    whole = as_list(kind, known, idf, **args).get_vocabulary()
    idf = idf and [sum(idf) / len(idf)] * (len(whole) - len(idf)) + idf
    return as_list(kind, np.array(whole), idf, **args)


def kept(made: Any, x: Any) -> Any:
    return made


def config(made: Any, x: Any) -> Any:
    return from_config(made)


def vocabulary(x: Any, layer: str, mode: str, given: Any, copy: Any, strict: bool) -> Any:
    args = {"output_mode": mode} | ({"num_oov_indices": 0} if strict else {})
    idf = IDF if mode == "tf_idf" else None
    x = written(x % 7 + 1 if strict else x, layer)
    made = copy(given(getattr(keras.layers, layer), tokens(KNOWN, layer), idf, **args), x)
    read = [np.array(made.get_vocabulary(special)) for special in (True, False)]
    return [made(x), *read, np.array(made.vocabulary_size())]


def _formula(x: np.ndarray, layer: str, mode: str, strict: bool) -> list[np.ndarray]:
    known = tokens(KNOWN, layer).tolist()
    unknown: list[Any] = [] if strict else [-1 if layer == "IntegerLookup" else "[UNK]"]
    whole = [""] * (layer == "TextVectorization" and mode == "int") + unknown + known
    found = looked_up(x % 7 + 1 if strict else x, known, IDF, layer, mode, len(unknown))
    return [found, np.array(whole), np.array(known), np.array(len(whole))]


def _illegal(layer: str, mode: str, given: str, copy: str, strict: bool) -> bool:
    return any(
        [
            given == "as_file" and mode == "tf_idf",
            given in ("as_file", "set_later") and copy == "config",  # No config holds those.
            strict and layer == "TextVectorization",
        ]
    )


def inverse(x: Any, given: Any, mask_token: Any) -> Any:
    made = given(keras.layers.IntegerLookup, KNOWN, None, invert=True, mask_token=mask_token)
    return [made(x), np.array(made.get_vocabulary())]


def _inverse(x: np.ndarray, mask_token: Any) -> list[np.ndarray]:
    whole = [mask_token] * (mask_token is not None) + [-1, *KNOWN]
    return [np.array(whole + [-1] * 4)[x], np.array(whole)]


_X = {"x": Tensor(4, 5, dtype="int64", values=values.integers(0, 11))}
_GIVEN = functions(as_list, as_array, as_tensor, as_file, set_later, from_another)

CASES = Table(
    [
        routine(
            vocabulary,
            "vocabulary",
            _X,
            vary={
                "layer": LOOKUPS,
                "mode": ["int", "count", "tf_idf"],
                "given": _GIVEN,
                "copy": functions(kept, config, reloaded),
                "strict": [False, True],
            },
            illegal=_illegal,
            formula=_formula,
            about=lambda layer: [layer],
            differentiable=False,
        ),
        routine(
            inverse,
            "inverse_vocabulary",
            _X,
            vary={"given": _GIVEN, "mask_token": [None, 99]},
            formula=_inverse,
            about=["IntegerLookup"],
            differentiable=False,
        ),
    ]
)
