"""A U-Net: its skip connections fit only at multiples of 4."""

from keras import KerasTensor, layers

from conformance import case

from ._pictures import pixels, sizes


def _block(x: KerasTensor, filters: int) -> KerasTensor:
    x = layers.Conv2D(filters, 3, padding="same", use_bias=False)(x)
    return layers.ReLU()(layers.BatchNormalization()(x))


@case(
    x=lambda picture: pixels(picture, multiple=4),
    vary={"picture": ["noise", "photograph"]},
    sizes=sizes((2, 12, 20), (1, 4, 4), (3, 24, 16)),
    deep=True,
)
def unet(x: KerasTensor, picture: str) -> KerasTensor:
    fine = _block(layers.Rescaling(1 / 64, -2)(x), 6)
    coarse = _block(layers.MaxPooling2D()(fine), 8)
    x = _block(layers.MaxPooling2D()(coarse), 12)
    x = layers.Conv2DTranspose(8, 3, strides=2, padding="same")(x)
    x = _block(layers.Concatenate()([x, coarse]), 8)
    x = _block(layers.Concatenate()([layers.UpSampling2D()(x), fine]), 6)
    return layers.Conv2D(2, 1, activation="softmax")(x)
