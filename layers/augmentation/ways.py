"""A layer that changes colours gives one answer, however it is called or copied."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine

from .._routines import from_config, functions
from ..preprocessing._pipelines import in_tf_data

ALWAYS = {"factor": (1.0, 1.0), "seed": 7}
# With these arguments a layer's draws decide nothing.
FIXED: dict[str, dict[str, Any]] = {
    "RandomBrightness": {"factor": (-0.2, -0.2), "seed": 7},
    "RandomColorDegeneration": {"factor": (0.3, 0.3), "seed": 7},
    "RandomSaturation": {"factor": (0.3, 0.3), "seed": 7},
    "RandomSharpness": {"factor": (0.8, 0.8), "seed": 7},
    "RandomPosterization": {"factor": (3, 3), "seed": 7},
    "RandomGaussianBlur": {"sigma": (0.7, 0.7), **ALWAYS},
    "RandomInvert": ALWAYS,
    "RandomGrayscale": {"factor": 1.0, "seed": 7},
    "AutoContrast": {},
    "Equalization": {"bins": 5},
    "ContrastLimitedAdaptiveHistogramEqualization": {"tile_grid_size": (2, 3), "clip_limit": 0},
    "Resizing": {"height": 5, "width": 4},
    "MaxNumBoundingBoxes": {"max_number": 2},
}
JITTER = {f"{name}_factor": 0.3 for name in ("brightness", "contrast", "hue")}
DRAWN: dict[str, dict[str, Any]] = {
    "RandomContrast": {"factor": 0.6, "seed": 7},
    "RandomHue": {"factor": (0.2, 0.6), "seed": 7},
    "RandomColorJitter": {"saturation_factor": (0.2, 0.4), "seed": 7, **JITTER},
    "RandomErasing": {"scale": (0.3, 0.5), **ALWAYS},
    "Solarization": {"addition_factor": 0.2, "threshold_factor": 0.6, "seed": 7},
    "AugMix": {"num_chains": 2, "chain_depth": 1, "factor": 0.2, "alpha": 3.0, "seed": 7},
}
PIPED = ("RandomBrightness", "RandomInvert", "RandomColorJitter", "Solarization", "AutoContrast")
IN_INFERENCE_TOO = ("AutoContrast", "Equalization", "Resizing")


def copied(layer: Any, x: Any) -> Any:
    return from_config(layer)(x)


def as_bytes(layer: Any, x: Any) -> Any:
    return layer(x.astype("uint8"))


def piped(layer: Any, x: Any) -> Any:
    return in_tf_data(layer, x)


def in_pipeline(layer: Any, x: Any) -> Any:
    return keras.layers.Pipeline([layer])(x)


def _annotations(x: Any) -> dict[str, Any]:
    """Each mask is flat, so that it stays the same even where a layer moves or resizes it."""
    boxes = {"boxes": np.sort(x[:, :2, :4, 0]) / 256, "labels": x[:, 0, :2, 0].astype("int32")}
    masks = x[:, :1, :1, :1] * np.ones((5, 4, 1), "float32")
    return {"labels": x[:, 0, 0], "segmentation_masks": masks, "bounding_boxes": boxes}


def labelled(layer: Any, x: Any) -> Any:
    return layer({"images": x, **_annotations(x)})


def in_inference(layer: Any, x: Any) -> Any:
    return layer({"images": x, **_annotations(x)}, training=False)


def both(x: Any, layer: str, way: Any) -> Any:
    """A plain call, which the layer's own grid judges, and the other way."""
    x, kind = x.astype("float32"), getattr(keras.layers, layer)
    args = {"bounding_box_format": "rel_xyxy", **(FIXED | DRAWN)[layer]}
    plain, other = kind(**args)(x), way(kind(**args), x)
    return {"plain": plain, **(other if isinstance(other, dict) else {"images": other})}


def gives_the_same_images(x: Any, output: Any, layer: str, way: str) -> bool:
    found, wanted = output["images"], output["plain"]
    if way == "in_inference" and not layer.startswith(IN_INFERENCE_TOO):
        wanted = x
    if found.shape != wanted.shape:
        return False
    if way == "piped" and layer in DRAWN:  # TensorFlow then draws, and not the backend.
        return bool(found.min() >= 0 and found.max() <= 255 and np.abs(found - x).max() > 1)
    # Where integers come back, Resizing rounds them, and the others may cut.
    step = (0.5 if layer == "Resizing" else 1) * (found.dtype.kind in "iu")
    return bool(np.abs(found - wanted).max() <= 0.01 + step)


def keeps_the_annotations(x: Any, output: Any) -> bool | None:
    if "labels" not in output:
        return None
    wanted = _annotations(x)
    found = keras.tree.flatten({key: output[key] for key in wanted})
    pairs = zip(found, keras.tree.flatten(wanted), strict=True)
    return all(new.shape == old.shape and np.allclose(new, old, atol=1e-3) for new, old in pairs)


def _idle(layer: str, way: str) -> bool:
    if layer == "Equalization" and way == "in_inference":
        return True  # Its own grid tries that.
    if layer.startswith("Contrast") and way in ("labelled", "in_inference"):
        return True  # It takes images alone.
    if way == "piped":  # Graphs are slow to make, and that of AugMix takes minutes.
        return layer not in PIPED
    return way == "in_pipeline" and layer not in ("RandomHue", "Resizing")


def packed(x: Any, layer: str, packing: str) -> Any:
    """The first image has a box fewer than the second."""
    import tensorflow as tf

    boxes: Any = [x[0, :1].tolist(), x[1].tolist()]
    labels: Any = [[4], [5, 6]]
    args = {"max_number": 2} if layer == "MaxNumBoundingBoxes" else {"height": 8, "width": 8}
    made = getattr(keras.layers, layer)(bounding_box_format="xywh", **args)
    if packing == "ragged":
        boxes, labels = tf.ragged.constant(boxes, ragged_rank=1), tf.ragged.constant(labels)
    images = np.ones((2, 8, 8, 3), "float32")
    data = {"images": images, "bounding_boxes": {"boxes": boxes, "labels": labels}}
    result = (in_tf_data(made, data) if packing == "ragged" else made(data))["bounding_boxes"]
    return [result["boxes"], np.array(result["labels"], "int32")]


def _padded(x: np.ndarray) -> list[np.ndarray]:
    return [x * np.array([[1, 0], [1, 1]])[..., None], np.array([[4, -1], [5, 6]])]


CASES = Table(
    [
        routine(
            both,
            "ways",
            {"x": Tensor(2, 6, 9, 3, dtype="int32", values=values.integers(10, 240))},
            vary={
                "layer": [*FIXED, *DRAWN],
                "way": functions(copied, as_bytes, piped, labelled, in_inference, in_pipeline),
            },
            illegal=_idle,
            random=True,
            properties=[gives_the_same_images, keeps_the_annotations],
            about=lambda layer: [layer],
            differentiable=False,
        ),
        routine(
            packed,
            "uneven_boxes",
            {"x": Tensor(2, 2, 4, values=values.uniform(1, 3))},
            vary={
                "layer": ["Resizing", "CenterCrop", "RandomCrop", "MaxNumBoundingBoxes"],
                "packing": ["ragged", "lists"],
            },
            # The others make tensors of the images, and Keras refuses lists beside tensors.
            illegal=lambda layer, packing: packing == "lists" and layer != "RandomCrop",
            formula=_padded,
            about=lambda layer: [layer],
            differentiable=False,
        ),
    ]
)
