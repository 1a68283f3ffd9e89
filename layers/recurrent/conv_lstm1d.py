"""An LSTM whose products are 1-D convolutions."""

from typing import Any

from keras import layers

from ._conv_lstm import FILTERS, conv_lstm
from ._family import apply


@conv_lstm(rank=1)
def conv_lstm1d(x: Any, **args: Any) -> Any:
    return apply(layers.ConvLSTM1D, x, filters=FILTERS, **args)
