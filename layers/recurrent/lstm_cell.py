"""One step of an LSTM."""

from typing import Any

from keras import KerasTensor, layers

from ._cells import UNITS, one_step


@one_step("LSTMCell")
def lstm_cell(x: KerasTensor, states: list[KerasTensor], **args: Any) -> Any:
    return layers.LSTMCell(UNITS, **args)(x, states)
