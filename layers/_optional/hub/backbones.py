"""Tiny KerasHub backbones with drawn weights. `tox -e hub-latest` runs them, and no tier does."""

import importlib.metadata
from typing import Any

import keras
import numpy as np
from keras import KerasTensor

from conformance import Dim, Tensor, case, values

try:
    from keras_hub import models
except (ImportError, AttributeError) as error:
    # KerasHub imports private parts of Keras, so any release of Keras can break it.
    raise ImportError(
        f"KerasHub {importlib.metadata.version('keras-hub')} cannot be imported on Keras"
        f" {keras.__version__}: {error}"
    ) from error


def padded_at_the_end(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """As a tokenizer pads. KerasHub promises nothing for a step that can attend to no token."""
    rows, steps = shape
    return np.arange(steps) < rng.integers(1, steps + 1, (rows, 1))


WORDS, LONGEST = 23, 16
STEPS = Dim("steps", max=LONGEST)
TEXT: dict[str, Any] = {
    "tokens": Tensor("batch", STEPS, dtype="int32", values=values.integers(0, WORDS)),
    "padding": Tensor("batch", STEPS, dtype="int32", values=padded_at_the_end),
}
SMALL = {"vocabulary_size": WORDS, "num_layers": 2, "hidden_dim": 8, "intermediate_dim": 12}


@case(**TEXT, smoke=True)
def bert(tokens: KerasTensor, padding: KerasTensor) -> Any:
    backbone = models.BertBackbone(**SMALL, num_heads=2, max_sequence_length=LONGEST)
    return backbone({"token_ids": tokens, "segment_ids": tokens % 2, "padding_mask": padding})


@case(**TEXT, smoke=True)
def gpt2(tokens: KerasTensor, padding: KerasTensor) -> KerasTensor:
    backbone = models.GPT2Backbone(**SMALL, num_heads=2, max_sequence_length=LONGEST)
    return backbone({"token_ids": tokens, "padding_mask": padding})


@case(**TEXT, smoke=True)
def llama(tokens: KerasTensor, padding: KerasTensor) -> KerasTensor:
    backbone = models.LlamaBackbone(**SMALL, num_query_heads=2, num_key_value_heads=1)
    return backbone({"token_ids": tokens, "padding_mask": padding})


@case(x=Tensor("batch", Dim("height", min=8), Dim("width", min=8), 3), smoke=True)
def resnet(x: KerasTensor) -> KerasTensor:
    return models.ResNetBackbone(
        input_conv_filters=[64],
        input_conv_kernel_sizes=[3],
        stackwise_num_filters=[64, 6],  # The first must be 64.
        stackwise_num_blocks=[1, 1],
        stackwise_num_strides=[1, 2],
        block_type="basic_block",
    )(x)
