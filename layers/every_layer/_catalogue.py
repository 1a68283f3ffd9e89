"""One small instance of each layer, with what it takes, returns and keeps."""

from dataclasses import dataclass, field
from typing import Any

import keras

from conformance import Lazy, Tensor, values

BATCH = 3
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Entry:
    kind: str
    args: dict[str, Any]
    takes: list[Any]  # The positional arguments of its call.
    gives: list[Shape]  # Its outputs, without the batch.
    # For each weight, the prefix of the arguments that concern it, as in `kernel_initializer`.
    roles: list[str] = field(default_factory=list)
    wrapper: str | None = None


def batch(*axes: int) -> Tensor:
    return Tensor(BATCH, *axes)


STEPS = batch(5, 4)
TOKENS = Tensor(BATCH, 5, dtype="int32", values=values.integers(1, 7))
PAIR = [[STEPS, STEPS]]
_LINEAR, _SCALED = "kernel bias", "gamma beta"
_LOOP = "kernel recurrent bias"
CATALOGUE: dict[str, Entry] = {}


def _add(
    kinds: str, takes: Any, gives: Any, roles: str = "", wrapper: str | None = None, **args: Any
) -> None:
    takes, gives = (each if isinstance(each, list) else [each] for each in (takes, gives))
    for kind in kinds.split():
        CATALOGUE[wrapper or kind] = Entry(kind, args, takes, gives, roles.split(), wrapper)


_add("Dense TernaryDense", STEPS, (5, 2), _LINEAR, units=2)
_add(
    "EinsumDense",
    STEPS,
    (5, 2),
    _LINEAR,
    equation="abc,cd->abd",
    output_shape=(5, 2),
    bias_axes="d",
)
_add("Embedding ReversibleEmbedding", TOKENS, (5, 2), "embeddings", input_dim=7, output_dim=2)
_add("PReLU", STEPS, (5, 4), "alpha")
_add("BatchNormalization", STEPS, (5, 4), f"{_SCALED} moving_mean moving_variance")
_add("LayerNormalization", STEPS, (5, 4), _SCALED)
_add("GroupNormalization", STEPS, (5, 4), _SCALED, groups=2)
_add("RMSNormalization", STEPS, (5, 4), "scale")
_add("SimpleRNN GRU LSTM", STEPS, (5, 2), _LOOP, units=2, return_sequences=True)
_add("SimpleRNNCell GRUCell", [batch(4), [batch(2)]], [(2,)] * 2, _LOOP, units=2)
_add("LSTMCell", [batch(4), [batch(2)] * 2], [(2,)] * 3, _LOOP, units=2)
_add("GRU", STEPS, (5, 4), f"{_LOOP} {_LOOP}", "Bidirectional", units=2, return_sequences=True)
_add("GRUCell", STEPS, (2,), _LOOP, "RNN", units=2)
_add("Dense", STEPS, (5, 2), _LINEAR, "TimeDistributed", units=2)
_add("Dense", STEPS, (5, 2), "kernel vector_u bias", "SpectralNormalization", units=2)
_add("MultiHeadAttention", PAIR[0], (5, 4), f"{_LINEAR} " * 4, num_heads=2, key_dim=3)
_add(
    "GroupQueryAttention",
    PAIR[0],
    (5, 4),
    f"{_LINEAR} " * 4,
    head_dim=3,
    num_query_heads=2,
    num_key_value_heads=1,
)
_add("Attention AdditiveAttention", PAIR, (5, 4), "scale", use_scale=True)
_add("Add Subtract Multiply Average Maximum Minimum", PAIR, (5, 4))
_add("Concatenate", PAIR, (5, 8))
_add("Dot", PAIR, (5, 5), axes=2)
_add("Activation", STEPS, (5, 4), activation="tanh")
_add("ELU LeakyReLU ReLU Softmax Identity Masking UnitNormalization", STEPS, (5, 4))
_add("Dropout AlphaDropout GaussianDropout", STEPS, (5, 4), rate=0.5)
_add("GaussianNoise", STEPS, (5, 4), stddev=0.5)
_add("Flatten", STEPS, (20,))
_add("Permute", STEPS, (4, 5), dims=(2, 1))
_add("Reshape", STEPS, (10, 2), target_shape=(-1, 2))
_add("RepeatVector", batch(4), (2, 4), n=2)


def _add_spatial(rank: int) -> None:
    space, two = (5, 3, 4)[:rank], (2,) * rank
    image, window = batch(*space, 4), {"filters": 2, "kernel_size": two}
    less, more = [size - 1 for size in space], [size + 1 for size in space]
    _add(f"Conv{rank}D", image, (*less, 2), _LINEAR, None, **window)
    _add(f"Conv{rank}DTranspose", image, (*more, 2), _LINEAR, None, **window)
    _add(f"ConvLSTM{rank}D", batch(2, *space, 4), (*less, 2), _LOOP, None, **window)
    if rank < 3:
        _add(f"DepthwiseConv{rank}D", image, (*less, 4), "depthwise bias", kernel_size=two)
        _add(f"SeparableConv{rank}D", image, (*less, 2), "depthwise pointwise bias", None, **window)
    for pooling in (f"MaxPooling{rank}D", f"AveragePooling{rank}D"):
        _add(pooling, image, (*[size // 2 for size in space], 4), pool_size=two)
        _add(f"Adaptive{pooling}", image, (*two, 4), output_size=two if rank > 1 else 2)
        _add(f"Global{pooling}", image, (4,))
    ends = ((1, 0),) * rank if rank > 1 else (1, 0)
    _add(f"Cropping{rank}D", image, (*less, 4), cropping=ends)
    _add(f"ZeroPadding{rank}D", image, (*more, 4), padding=ends)
    _add(f"UpSampling{rank}D", image, (*[2 * n for n in space], 4), size=two if rank > 1 else 2)
    _add(f"SpatialDropout{rank}D", image, (*space, 4), rate=0.5)


for _rank in (1, 2, 3):
    _add_spatial(_rank)

WEIGHTED = [name for name, entry in CATALOGUE.items() if entry.roles]


def recipes(names: Any) -> list[Lazy]:
    """An argument that chooses a layer. It is plain data, which a repro can spell."""

    def lazy(name: str) -> Lazy:
        entry = CATALOGUE[name]
        return Lazy(name, lambda: (entry.kind, dict(entry.args), entry.wrapper))

    return list(map(lazy, names))


def make(recipe: Any, inner: Any = None, **outer: Any) -> Any:
    """`inner` are arguments of the layer that has the weights, `outer` of its wrapper, if any."""
    kind, args, wrapper = recipe
    layer = getattr(keras.layers, kind)(**args | (inner or {}) | ({} if wrapper else outer))
    return getattr(keras.layers, wrapper)(layer, **outer) if wrapper else layer


def built(layer: Any, x: Any) -> Any:
    """By a symbolic call, which computes nothing."""
    layer(*keras.tree.map_structure(lambda a: keras.KerasTensor(a.shape, a.dtype.name), x))
    return layer


def takes(layer: str) -> Any:
    return CATALOGUE[layer].takes


def about(layer: str) -> list[str]:
    return [layer]
