"""Any recurrent layer as a loop around one traced step. A plain trace unrolls the steps."""

from typing import Any

from conformance import Remedy

from . import _nesting
from ._control_flow import repeat
from ._frameworks import keras
from ._recurrence import first_carried, is_recurrent, step, take_over
from ._trace import ALL, at


def rewrite(layer: Any) -> None:
    def inner_loop(sequences: Any, initial_state: Any, mask: Any, training: bool = False) -> Any:
        mask, length = keras.tree.flatten(mask)[0], sequences.shape[1]
        if layer.go_backwards:
            sequences, mask = sequences.flip(1), None if mask is None else mask.int().flip(1)

        def body(time: Any, carried: Any) -> Any:
            kept = None if mask is None else at(mask, time, 1)
            new = step(layer, at(sequences, time, 1), kept, carried, initial_state)
            return new, new[: layer.return_sequences]

        start = first_carried(layer, sequences[:, 0], initial_state)
        (last, *states), stacked = repeat(length, start, body)
        outputs = stacked[0].transpose(0, 1) if stacked else last
        return last, outputs, keras.tree.pack_sequence_as(initial_state, states)

    take_over(layer, inner_loop)


REMEDY = Remedy(
    "recurrent_loop",
    "written as a loop over any number of steps",
    cures=["traced-time-loop", "onnx-subclassed-recurrent", "onnx-legacy-mask-rank"],
    runners=ALL,
    cases=["recurrent/simple_rnn", "recurrent/bidirectional@masked"],
    fits=is_recurrent,
    rewrite=rewrite,
    during=_nesting.during,
    edit=_nesting.edit,
)
