"""Over many images, a layer acts as often and as strongly as its arguments say."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine

from ._charts import charts

COUNT, SIZE = 300, (9, 13)
# Six deviations of a share among `COUNT` draws.
ROOM = 3 / np.sqrt(COUNT)
CERTAIN: dict[str, dict[str, Any]] = {
    "RandomInvert": {},
    "RandomErasing": {"scale": (0.3, 0.5), "fill_value": 99.0},
    "RandomGaussianBlur": {"sigma": (0.6, 0.9)},
    "RandomPerspective": {"scale": 0.5},
    "RandomGrayscale": {},
}


def changed(seed: Any, layer: str, factor: Any) -> Any:
    images = charts(1, SIZE).repeat(COUNT, axis=0)
    made = getattr(keras.layers, layer)(factor=factor, seed=int(seed[0]), **CERTAIN[layer])
    return keras.ops.max(keras.ops.abs(keras.ops.subtract(made(images), images)), axis=(1, 2, 3))


def acts_that_often(output: Any, layer: str, factor: Any) -> bool:
    """A single number is the top of a range from 0, except for RandomGrayscale."""
    halved = isinstance(factor, float) and layer != "RandomGrayscale"
    return bool(abs(np.mean(output > 1e-3) - np.mean(factor) / (1 + halved)) < ROOM)


# For a layer with no argument that says how often it acts: its arguments, and the share of the
# images that it then changes. In a batch of distinct images, one may be mixed with itself.
SHARES: dict[str, tuple[dict[str, Any], float]] = {
    "RandomFlip": ({}, 3 / 4),
    "RandomFlip.horizontal": ({"mode": "horizontal"}, 1 / 2),
    "RandomFlip.vertical": ({"mode": "vertical"}, 1 / 2),
    "RandomColorDegeneration": ({"factor": (0.3, 0.9)}, 1),
    "RandomColorJitter": ({"brightness_factor": 0.5}, 1),
    "RandomContrast": ({"factor": 0.5}, 1),
    "RandomElasticTransform": ({"factor": 1.0}, 1 / 2),
    "RandomHue": ({"factor": 0.5}, 1),
    "RandomPosterization": ({"factor": (2, 4)}, 1),
    "RandomSaturation": ({"factor": (0.6, 0.9)}, 1),
    "RandomSharpness": ({"factor": (0.6, 0.9)}, 1),
    "AugMix": ({}, 1),
    "CutMix": ({"factor": (1.0, 1.0)}, 1),
    "MixUp": ({"alpha": 1.0}, 1),
    "RandAugment": ({"factor": 0.9}, 1),
}


def changed_among_distinct(seed: Any, layer: str) -> Any:
    images = np.random.default_rng(seed[0]).uniform(0, 255, (COUNT, *SIZE, 3)).astype("float32")
    made = getattr(keras.layers, layer.partition(".")[0])(seed=int(seed[0]), **SHARES[layer][0])
    gaps = keras.ops.abs(keras.ops.subtract(made(images, training=True), images))
    return keras.ops.max(gaps, axis=(1, 2, 3))


def acts_on_its_share(output: Any, layer: str) -> bool:
    return bool(abs(np.mean(output > 0.01) - SHARES[layer][1]) < ROOM)


def amounts(seed: Any, argument: str, factor: Any) -> Any:
    """Three neighbouring pixels in the middle of each chart."""
    layer, name = argument.split(".")
    args = {name: factor}
    if layer in ("RandomTranslation", "RandomZoom"):
        args = {"height_factor": 0.0, "width_factor": 0.0} | args
    made = getattr(keras.layers, layer)(seed=int(seed[0]), **args)
    images = keras.ops.convert_to_numpy(made(charts(1, SIZE).repeat(COUNT, axis=0) + 100))
    return images[:, [4, 4, 5], [6, 7, 6]] - 100


def _measured(output: np.ndarray, argument: str) -> np.ndarray:
    middle, across, down = output[:, 0], output[:, 1] - output[:, 0], output[:, 2] - output[:, 0]
    return {
        "RandomTranslation.height_factor": (4.5 - middle[:, 1]) / SIZE[0],
        "RandomTranslation.width_factor": (6.5 - middle[:, 0]) / SIZE[1],
        "RandomZoom.height_factor": down[:, 1] - 1,
        "RandomZoom.width_factor": across[:, 0] - 1,
        "RandomRotation.factor": np.arctan2(across[:, 1], across[:, 0]) / (2 * np.pi),
        "RandomShear.x_factor": down[:, 0],
        "RandomShear.y_factor": across[:, 1],
        "RandomBrightness.factor": (middle[:, 2] - 1) / 255,
    }[argument]


def fills_the_range_evenly(output: Any, argument: str, factor: Any) -> bool:
    found = _measured(output, argument)
    low, high = factor if isinstance(factor, tuple) else (-factor, factor)
    if "Shear" in argument:  # It leans either way.
        if abs(np.mean(found > 0) - 0.5) > ROOM:
            return False
        found, low = np.abs(found), max(low, 0)
    shares = (np.sort(found) - low) / (high - low)
    even = np.abs(shares - np.linspace(0, 1, COUNT)).max() < ROOM
    return bool(even and shares[0] > -0.01 and shares[-1] < 1.01)


_SEED = {"seed": Tensor(1, dtype="int32", values=values.integers(1, 10**6))}

CASES = Table(
    [
        routine(
            changed,
            "chances",
            _SEED,
            vary={"layer": list(CERTAIN), "factor": [0.8, (0.6, 1.0)]},
            illegal=lambda layer, factor: layer == "RandomGrayscale" and factor != 0.8,
            slow=lambda layer, factor: layer == "RandomPerspective" and factor != 0.8,
            random=True,
            properties=[acts_that_often],
            about=lambda layer: [layer],
            differentiable=False,
        ),
        routine(
            changed_among_distinct,
            "shares",
            _SEED,
            vary={"layer": list(SHARES)},
            random=True,
            properties=[acts_on_its_share],
            about=lambda layer: [layer.partition(".")[0]],
            differentiable=False,
        ),
        routine(
            amounts,
            "amounts",
            _SEED,
            vary={
                "argument": [
                    *("RandomTranslation.height_factor", "RandomTranslation.width_factor"),
                    *("RandomZoom.height_factor", "RandomZoom.width_factor"),
                    *("RandomShear.x_factor", "RandomShear.y_factor"),
                    *("RandomRotation.factor", "RandomBrightness.factor"),
                ],
                "factor": [0.2, (0.1, 0.25)],
            },
            random=True,
            properties=[fills_the_range_evenly],
            about=lambda argument: [argument.split(".")[0]],
            differentiable=False,
        ),
    ]
)
