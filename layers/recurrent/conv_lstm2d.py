"""An LSTM whose products are 2-D convolutions."""

from typing import Any

from keras import layers

from ._conv_lstm import FILTERS, conv_lstm
from ._family import apply


@conv_lstm(rank=2)
def conv_lstm2d(x: Any, **args: Any) -> Any:
    return apply(layers.ConvLSTM2D, x, filters=FILTERS, **args)
