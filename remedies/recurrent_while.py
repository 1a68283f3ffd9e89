"""Any recurrent layer as a TensorFlow loop without tensor lists, which LiteRT lacks."""

from typing import Any

from conformance import Remedy

from ._frameworks import keras, tf
from ._recurrence import first_carried, is_recurrent, step, take_over


def rewrite(layer: Any) -> None:
    def inner_loop(sequences: Any, initial_state: Any, mask: Any, training: bool = False) -> Any:
        mask, length = keras.tree.flatten(mask)[0], tf.shape(sequences)[1]
        carried = first_carried(layer, sequences[:, 0], initial_state)
        shapes = [each.shape for each in carried]

        def body(done: Any, outputs: Any, carried: list[Any]) -> Any:
            time = length - 1 - done if layer.go_backwards else done
            kept = None if mask is None else tf.gather(mask, time, axis=1)
            x = tf.gather(sequences, time, axis=1)
            new = list(map(tf.ensure_shape, step(layer, x, kept, carried, initial_state), shapes))
            if layer.return_sequences:
                outputs = tf.concat([outputs, new[0][:, None]], axis=1)
            return done + 1, outputs, new

        # The outputs start with a step of zeros, since LiteRT cannot carry an empty tensor.
        start, growing = carried[0][:, None], tf.TensorShape([shapes[0][0], None, *shapes[0][1:]])
        _, outputs, (last, *states) = tf.while_loop(
            lambda done, *_: done < length,
            body,
            (0, start, carried),
            shape_invariants=(tf.TensorShape([]), growing, shapes),
        )
        return last, outputs[:, 1:], keras.tree.pack_sequence_as(initial_state, states)

    take_over(layer, inner_loop)


REMEDY = Remedy(
    "recurrent_while",
    "written as a loop without tensor lists",
    cures=["litert-needs-flex"],
    runners=["tensorflow/litert"],
    cases=["recurrent/lstm"],
    fits=is_recurrent,
    rewrite=rewrite,
)
