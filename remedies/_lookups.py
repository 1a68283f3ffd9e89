"""Takes the lookups of text out of a model, and describes them in plain data."""

import string
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from conformance import Dim, Subject, Tensor

from ._frameworks import is_one_of, keras, ops
from ._interface import Named, Ports

_LAYERS = ("StringLookup", "TextVectorization")


@dataclass(frozen=True)
class Lookup:
    """How the text of one input becomes ids. docs/export.md describes the fields."""

    lower: bool
    strip: str
    split: str | None
    ngrams: list[int]
    length: int | None
    padding: int
    unknown: int
    vocabulary: dict[str, int]

    def ids(self, texts: Any) -> np.ndarray:
        texts = np.asarray(texts)
        rows = [
            [self.vocabulary.get(token, self.unknown) for token in self._tokens(text)]
            for text in texts.flat
        ]
        if not self.split:
            return np.array(rows, "int32").reshape(texts.shape)
        length = self.length or max(map(len, rows))
        return np.array([(row + [self.padding] * length)[:length] for row in rows], "int32")

    def _tokens(self, text: str | bytes) -> list[str]:
        # Keras knows only ASCII's capitals and white space, as the methods of bytes do.
        data = text if isinstance(text, bytes) else text.encode()
        data = (data.lower() if self.lower else data).translate(None, self.strip.encode())
        if self.split == "whitespace":
            words = [word.decode() for word in data.split()]
        else:
            words = list(data.decode()) if self.split else [data.decode()]
        return [
            " ".join(words[at : at + n]) for n in self.ngrams for at in range(len(words) - n + 1)
        ]


def _table(layer: Any) -> Any:
    return getattr(layer, "_lookup_layer", layer)


def _described(layer: Any) -> Lookup | None:
    """There is none for a function of the user's, nor for unknown words that are hashed."""
    table, config = _table(layer), vars(layer)
    standardize, split, ngrams = (config.get(f"_{n}") for n in ("standardize", "split", "ngrams"))
    is_dense = not (table.sparse or config.get("_ragged") or table.invert)
    if callable(standardize) or callable(split) or table.num_oov_indices > 1 or not is_dense:
        return None
    if not split and (ngrams or config.get("_output_sequence_length")):
        return None
    padding = 0 if table.output_mode == "int" else -1
    vocabulary = {str(word): index for index, word in enumerate(table.get_vocabulary())}
    return Lookup(
        lower="lower" in (standardize or ""),
        strip=string.punctuation if "strip" in (standardize or "") else "",
        split=split,
        ngrams=list(ngrams or [1]),
        length=config.get("_output_sequence_length"),
        padding=padding,
        unknown=table._oov_start_index() if table.num_oov_indices else -1,
        vocabulary=vocabulary | ({} if table.mask_token is None else {table.mask_token: padding}),
    )


def encoded(table: Any, ids: Any) -> Any:
    """What a lookup layer makes of its ids, in ops that every format has. -1 counts nowhere."""
    if table.output_mode == "int":
        return ids
    depth = table.max_tokens if table.pad_to_max_tokens else table._frozen_vocab_size
    if table.output_mode == "one_hot" and not (len(ids.shape) > 1 and ids.shape[-1] == 1):
        ids = ids[..., None]
    hits = ops.cast(ops.equal(ids[..., None], np.arange(depth, dtype="int32")), "int32")
    counts = ops.sum(hits, axis=-2)
    if table.output_mode == "tf_idf":
        return ops.cast(counts, "float32") * ops.convert_to_tensor(table.idf_weights_const.numpy())
    return counts if table.output_mode == "count" else ops.minimum(counts, 1)


def _with_ids(ports: Ports, inputs: Named, ids_for: Callable[[Any, Any], Any]) -> Named:
    """Calls the model with numbers in the place of text. `ids_for` gets a lookup and its input."""
    from conformance.worker.replacing import replaced

    def look_up(original: Any, layer: Any, inputs: Any) -> Any:
        found = encoded(_table(layer), ids_for(layer, inputs))
        return found if _table(layer).output_mode == "tf_idf" else ops.cast(found, "int64")

    def convert(original: Any, x: Any, dtype: Any = None, *args: Any, **options: Any) -> Any:
        return x if isinstance(dtype, str) and dtype == "string" else NotImplemented

    replacements = {f"keras.layers.{name}.call": look_up for name in _LAYERS}
    with replaced(replacements | {"backend.core.convert_to_tensor": convert}):
        return ports.call(inputs)


def numeric_part(subject: Subject) -> tuple[Subject, dict[str, Lookup]] | None:
    """The model from the ids on, and the lookup of each text input, whose name its ids keep.

    Each text input must go as it is into one lookup layer.
    """
    ports = Ports(subject)
    declared, example = ports.named(subject.inputs), ports.named(subject.example)
    texts = [name for name, tensor in declared.items() if tensor.dtype == "string"]
    every = (layer for layer in subject.model._flatten_layers() if is_one_of(layer, *_LAYERS))
    described = {id(layer): _described(layer) for layer in every}
    if not texts or None in described.values():
        return None
    names: dict[int, str] = {}

    def noted(layer: Any, marked: Any) -> Any:
        names[id(layer)] = name = texts[int(ops.convert_to_numpy(marked).flat[0])]
        return ops.convert_to_tensor(described[id(layer)].ids(example[name]))  # type: ignore[union-attr]

    marks = {name: np.full(example[name].shape, n, "int32") for n, name in enumerate(texts)}
    with keras.StatelessScope():
        _with_ids(ports, ports.tensors(example | marks), noted)
    if sorted(names.values()) != sorted(texts):
        return None
    lookups = {name: lookup for key, name in names.items() if (lookup := described[key])}

    def call(inputs: Named) -> Named:
        split = [name for name, lookup in lookups.items() if lookup.split]
        blanks = {n: inputs[n][:, :1] if declared[n].axes[1:] else inputs[n][:, 0] for n in split}
        return _with_ids(ports, inputs | blanks, lambda layer, _: inputs[names[id(layer)]])

    extra = {}
    for name, lookup in lookups.items():
        axes, ids = list(declared[name].axes), lookup.ids(example[name])
        if lookup.split:
            axes[1:] = [lookup.length or Dim(f"{name}_tokens")]
            # Exporters take a size of 1 for a fixed one, and a window needs some room.
            ids = ids if lookup.length else np.resize(ids, (len(ids), 33))
        extra[name] = (Tensor(*axes, dtype="int32"), ids)
    return ports.wrapped(call, extra), lookups
