"""A two-stage detector: a feature pyramid, top-k proposals, and box, mask and keypoint heads."""

from typing import Any

from keras import KerasTensor, layers, ops

from conformance import case

from ._pictures import pixels, sizes

PROPOSALS, WIDTH = 5, 8


class Propose(layers.Layer):
    """The best places of all levels: their scores, centres and features."""

    def build(self, shapes: Any) -> None:
        self.kernel = self.add_weight(shape=(WIDTH, 1), name="kernel")

    def call(self, pyramid: Any) -> Any:
        features, centres = [], []
        for level, stride in (("fine", 2), ("coarse", 4)):
            batch, height, width, _ = ops.shape(pyramid[level])
            features.append(ops.reshape(pyramid[level], (batch, height * width, WIDTH)))
            place = ops.arange(height * width)
            centres.append(ops.stack([place // width, place % width], -1) * stride)
        flat = ops.concatenate(features, 1)
        scores, best = ops.top_k(ops.abs(ops.matmul(flat, self.kernel))[..., 0], PROPOSALS)
        chosen = ops.take(ops.cast(ops.concatenate(centres, 0), flat.dtype), best, axis=0)
        return scores, chosen, ops.take_along_axis(flat, best[..., None], 1)

    def compute_output_shape(self, shapes: Any) -> Any:
        batch = shapes["fine"][0]
        return (batch, PROPOSALS), (batch, PROPOSALS, 2), (batch, PROPOSALS, WIDTH)


class Keep(layers.Layer):
    """Drops the proposals without a score, or zeroes them."""

    def __init__(self, trims: bool, **options: Any) -> None:
        super().__init__(**options)
        self.trims = trims

    def call(self, found: Any) -> Any:
        kept = ops.reshape(found["scores"], (-1,)) > 0.01
        flat = {key: ops.reshape(y, (-1, y.shape[-1])) for key, y in found.items()}
        if self.trims:
            return {key: ops.take(y, ops.nonzero(kept)[0], axis=0) for key, y in flat.items()}
        return {key: y * ops.cast(kept, y.dtype)[:, None] for key, y in flat.items()}

    def compute_output_shape(self, shapes: Any) -> Any:
        return {key: (None, shape[-1]) for key, shape in shapes.items()}


def _detect(x: KerasTensor, trims: bool) -> Any:
    def halved(x: KerasTensor) -> KerasTensor:  # With no bias, a blank image has no features.
        return layers.Conv2D(WIDTH, 2, 2, activation="tanh", use_bias=False)(x)

    fine = halved(layers.Rescaling(1 / 255)(x))
    coarse = halved(fine)
    fine = layers.Add()([fine, layers.UpSampling2D()(coarse)])
    scores, centres, features = Propose()({"fine": fine, "coarse": coarse})
    features = layers.Dense(12, activation="relu")(features)
    grid = layers.Reshape((PROPOSALS * 2, 2, 3))(features)
    masks = layers.Conv2DTranspose(1, 2, strides=2, activation="sigmoid")(grid)
    found = {
        "scores": ops.expand_dims(scores, -1),
        "boxes": layers.Concatenate()([centres, ops.exp(layers.Dense(2)(features))]),
        "masks": layers.Reshape((PROPOSALS, 16))(masks),
        "keypoints": layers.Concatenate()([centres, centres]) + layers.Dense(4)(features),
    }
    return Keep(trims)(found)


SIZES = sizes((2, 12, 20), (1, 16, 8))


@case(
    x=lambda picture: pixels(picture, 8, multiple=4),
    vary={"picture": ["noise", "photograph", "blank_traced", "blank_later"]},
    sizes=SIZES,
    deep=True,
    differentiable=False,
)
def detector(x: KerasTensor, picture: str) -> Any:
    """A row for each detection, so a blank image gives empty outputs."""
    return _detect(x, trims=True)


@case(x=pixels("noise", 8, multiple=4), sizes=SIZES, deep=True)
def padded_detector(x: KerasTensor) -> Any:
    """The form for compilers that need sizes which do not depend on values."""
    return _detect(x, trims=False)
