"""One step of a GRU."""

from typing import Any

from keras import KerasTensor, layers

from ._cells import UNITS, one_step


@one_step("GRUCell")
def gru_cell(x: KerasTensor, states: list[KerasTensor], **args: Any) -> Any:
    return layers.GRUCell(UNITS, **args)(x, states)
