"""What the remedies for recurrent layers share."""

from typing import Any


def is_recurrent(layer: Any) -> bool:
    """An unrolled layer has no loop, and no file keeps the state of a stateful one."""
    import keras

    return isinstance(layer, keras.layers.RNN) and not (layer.unroll or layer.stateful)


def masked_step(layer: Any, x: Any, kept: Any, carried: list[Any], like: Any) -> list[Any]:
    """One step of the cell. `carried` holds the last output, and then the flat states.

    Where `kept` is false the states stay, and the output stays too or is zero.
    """
    from keras import ops, tree

    output, states = layer.cell(x, tree.pack_sequence_as(like, carried[1:]), training=False)
    new = [output, *tree.flatten(states)]
    if kept is None:
        return new
    old = [ops.zeros_like(output) if layer.zero_output_for_mask else carried[0], *carried[1:]]
    return [
        ops.where(ops.reshape(kept, [-1] + [1] * (len(a.shape) - 1)), a, b)
        for a, b in zip(new, old, strict=True)
    ]


def first_carried(layer: Any, x: Any, states: Any) -> list[Any]:
    from keras import ops, tree

    output, _ = layer.cell(x, states, training=False)
    return [ops.zeros_like(output), *tree.flatten(states)]
