"""Cuts or pads the boxes of each image to one number."""

from typing import Any

import numpy as np
from keras import layers

from conformance import Tensor, case, values


def _fit(x: list[np.ndarray], max_number: int, fill_value: int) -> list[np.ndarray]:
    def fit(rows: np.ndarray) -> np.ndarray:
        padding = np.full((len(rows), max_number, *rows.shape[2:]), fill_value)
        return np.concatenate([rows, padding], axis=1)[:, :max_number]

    return [x[0], fit(x[1]), fit(x[2])]


@case(
    x=[
        Tensor("batch", 5, 6, 3, values=values.uniform(0, 255)),
        Tensor("batch", "boxes", 4, values=values.uniform(0, 5)),
        Tensor("batch", "boxes", values=values.integers(1, 6)),
    ],
    vary={"max_number": [5, 2], "fill_value": [-1, 7]},
    formula=_fit,
)
def max_num_bounding_boxes(x: list[Any], **args: Any) -> list[Any]:
    layer = layers.MaxNumBoundingBoxes(bounding_box_format="xyxy", **args)
    result = layer({"images": x[0], "bounding_boxes": {"boxes": x[1], "labels": x[2]}})
    return [result["images"], result["bounding_boxes"]["boxes"], result["bounding_boxes"]["labels"]]
