"""`IntegerLookup` as a binary search in plain ops. Keras's own table is TensorFlow's."""

from typing import Any

import numpy as np

from conformance import Remedy

from ._frameworks import is_one_of, keras, ops
from ._lookups import encoded
from ._trace import ALL, TENSORFLOW

_INT32 = np.iinfo("int32")


def _pairs(layer: Any) -> dict[int, int]:
    words = list(map(int, layer.get_vocabulary()))
    if layer.invert:
        return dict(enumerate(words))
    first = layer._token_start_index()
    pairs = {word: index for index, word in enumerate(words) if index >= first}
    mask = 0 if layer.output_mode == "int" else -1
    return pairs if layer.mask_token is None else pairs | {layer.mask_token: mask}


def fits(layer: Any) -> bool:
    if not is_one_of(layer, "IntegerLookup") or layer.sparse:
        return False
    is_hashed = layer.num_oov_indices > 1 and getattr(layer, "oov_method", "") == "farmhash"
    numbers = [number for pair in _pairs(layer).items() for number in pair]
    return not is_hashed and _INT32.min <= min(numbers) <= max(numbers) <= _INT32.max


def rewrite(layer: Any) -> None:
    keys, values = np.array(sorted(_pairs(layer).items()), "int32").T.copy()
    sample = layer.call(ops.convert_to_tensor(keys[:1, None]))
    dtype = keras.backend.standardize_dtype(sample.dtype)

    def call(inputs: Any) -> Any:
        wide = ops.cast(inputs, "int64")
        x = ops.cast(wide, "int32")
        place = ops.zeros_like(x)
        for power in reversed(range((len(keys) - 1).bit_length())):
            further = ops.minimum(place + 2**power, len(keys) - 1)
            place = ops.where(ops.take(keys, further) <= x, further, place)
        unknown = layer.oov_token if layer.invert else -1
        if layer.num_oov_indices and not layer.invert:
            unknown = ops.cast(wide % layer.num_oov_indices, "int32") + layer._oov_start_index()
        is_known = ops.cast(ops.take(keys, place), "int64") == wide
        return ops.cast(
            encoded(layer, ops.where(is_known, ops.take(values, place), unknown)), dtype
        )

    del layer.lookup_table  # TensorFlow would save it, used or not, and an assignment keeps it.
    layer.call = call


REMEDY = Remedy(
    "integer_lookups",
    "its table written as a binary search",
    cures=["traced-lookup-is-constant"],
    runners=[*ALL, *TENSORFLOW],
    cases=["preprocessing/integer_lookup"],
    fits=fits,
    rewrite=rewrite,
)
