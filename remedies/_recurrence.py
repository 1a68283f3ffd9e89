"""What the remedies for recurrent layers share."""

from typing import Any

from ._frameworks import keras, ops


def is_recurrent(layer: Any) -> bool:
    """An unrolled layer has no loop."""
    return isinstance(layer, keras.layers.RNN) and not layer.unroll


def take_over(layer: Any, inner_loop: Any) -> None:
    layer.inner_loop = inner_loop
    layer.use_cudnn = False  # `Bidirectional` would fuse its two layers, and call neither.
    layer._maybe_config_dropout_masks = lambda *args: None  # Keras draws them in inference too.


def step(layer: Any, x: Any, kept: Any, carried: list[Any], like: Any) -> list[Any]:
    """One step of the cell. `carried` holds the last output, and then the flat states.

    Where `kept` is false the states stay, and the output stays too or is zero.
    """
    new = _call_cell(layer, x, keras.tree.pack_sequence_as(like, carried[1:]))
    if kept is None:
        return new
    old = [ops.zeros_like(new[0]) if layer.zero_output_for_mask else carried[0], *carried[1:]]
    return [
        ops.where(ops.reshape(kept, [-1] + [1] * (len(a.shape) - 1)), a, b)
        for a, b in zip(new, old, strict=True)
    ]


def first_carried(layer: Any, x: Any, states: Any) -> list[Any]:
    return [ops.zeros_like(_call_cell(layer, x, states)[0]), *keras.tree.flatten(states)]


def _call_cell(layer: Any, x: Any, states: Any) -> list[Any]:
    mode = {"training": False} if layer.cell._call_has_training_arg else {}
    output, states = layer.cell(x, states, **mode)
    return [output, *keras.tree.flatten(states)]
