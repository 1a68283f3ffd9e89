"""One step of a SimpleRNN."""

from typing import Any

from keras import KerasTensor, layers

from ._cells import UNITS, one_step


@one_step("SimpleRNNCell")
def simple_rnn_cell(x: KerasTensor, states: list[KerasTensor], **args: Any) -> Any:
    return layers.SimpleRNNCell(UNITS, **args)(x, states)
