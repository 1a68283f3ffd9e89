"""Multi-head attention in which several query heads share a key and value head."""

from typing import Any

from keras import KerasTensor, layers

from ._multi_head import call, multi_head


@multi_head((5, 5, 5), {"num_key_value_heads": [2, 1, 4]})
def grouped_query_attention(x: list[KerasTensor], **args: Any) -> Any:
    return call(layers.GroupQueryAttention, x, head_dim=3, num_query_heads=4, **args)
