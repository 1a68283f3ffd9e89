"""An LSTM whose products are 3-D convolutions."""

from typing import Any

from keras import layers

from ._conv_lstm import FILTERS, conv_lstm
from ._family import apply


@conv_lstm(rank=3)
def conv_lstm3d(x: Any, **args: Any) -> Any:
    return apply(layers.ConvLSTM3D, x, filters=FILTERS, **args)
