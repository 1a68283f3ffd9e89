"""`keras.ops.image`, but for the patches, which are with the other windows."""

import colorsys
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import ndimage, signal

from conformance import Tensor, values
from conformance.layers._windows import convolve, image
from conformance.layers.image._resampling import TARGETS, crop_to_ratio, pad_to_ratio, resize

from ._layouts import LAYOUTS, in_layout, laid_out
from ._table import CALLS, Function, op, table

FORMS = {"rank": [4, 3]} | LAYOUTS
MODES = ["constant", "nearest", "wrap", "reflect"]
FILLS = {"fill_mode": MODES, "fill_value": [0, 0.5]}
_SCIPY_MODES = {"constant": "grid-constant", "wrap": "grid-wrap"}
# No point lands half way between two pixels.
TRANSFORM = np.array([0.913, 0.217, -1.331, -0.289, 1.123, 0.771, 0, 0])
CORNERS = np.array([[0, 0], [4, 0], [0, 3], [4, 3]], float)


def pictures(least: int = 2, count: int = 1) -> Callable[..., list[Tensor]]:
    def tensors(data_format: str = "channels_last", rank: int = 4) -> list[Tensor]:
        picture = Tensor(*image(2, 3, least).axes, values=values.uniform(0, 1))
        return [laid_out(picture, data_format, batched=rank == 4)] * count

    return tensors


def on_pictures(
    name: str, vary: dict[str, Any], twin: Function, least: int = 2, **more: Any
) -> Any:
    return op(name, pictures(least), vary | FORMS, in_layout(twin, rank=3), **more)


def _fills_nothing(fill_mode: str, fill_value: float) -> bool:
    return fill_mode != "constant" and fill_value != 0


def _resized(x: np.ndarray, size: Any, interpolation: str, antialias: bool, **args: Any) -> Any:
    if interpolation == "bicubic" and not antialias:
        return None  # Keras does not say which cubic it means.
    x = crop_to_ratio(x, size) if args["crop_to_aspect_ratio"] else x
    x = pad_to_ratio(x, size, args["fill_value"]) if args["pad_to_aspect_ratio"] else x
    return resize(x, size, interpolation, antialias)


def _cannot_resize(
    crop_to_aspect_ratio: bool, pad_to_aspect_ratio: bool, fill_value: float
) -> bool:
    return crop_to_aspect_ratio if pad_to_aspect_ratio else fill_value != 0


def _by_pixel(convert: Function) -> Function:
    return lambda x: np.stack(np.vectorize(convert)(*np.moveaxis(x, -1, 0)), -1)


def _sampled(x: Any, places: Any, order: int, fill_mode: str, fill_value: float) -> np.ndarray:
    mode = _SCIPY_MODES.get(fill_mode, fill_mode)
    return ndimage.map_coordinates(x, places, order=order, mode=mode, cval=fill_value)


def _warped(x: np.ndarray, transform: Any, interpolation: str, **fill: Any) -> np.ndarray:
    batch, row, column, channel = np.indices(x.shape)
    a0, a1, a2, b0, b1, b2 = np.reshape(transform, (-1, 8))[0, :6]
    places = [batch, b0 * column + b1 * row + b2, a0 * column + a1 * row + a2, channel]
    return _sampled(x, places, int(interpolation == "bilinear"), **fill)


def _for_each_picture(*constants: np.ndarray) -> Callable[..., list[Tensor]]:
    def tensors(data_format: str, rank: int) -> list[Tensor]:
        batch = ["batch"] * (rank == 4)
        return pictures()(data_format, rank) + [
            Tensor(*batch, *c.shape, values=lambda rng, shape, c=c: np.broadcast_to(c, shape))  # type: ignore[misc]
            for c in constants
        ]

    return tensors


def _bell(size: int, sigma: float) -> np.ndarray:
    weights = signal.windows.gaussian(size, sigma)
    return weights / weights.sum()


def _filtered(x: np.ndarray, kernel: np.ndarray, padding: str) -> np.ndarray:
    return convolve(x, np.tile(kernel[..., None, None], x.shape[-1]), 1, padding)


def _blurred(x: np.ndarray, kernel_size: Any, sigma: Any) -> np.ndarray:
    return _filtered(x, np.outer(*map(_bell, kernel_size, sigma)), "same")


def _similarity(x: Any, y: Any, max_val: float, k1: float, k2: float, **args: Any) -> Any:
    bell = _bell(args["filter_size"], args["filter_sigma"])

    def mean(each: np.ndarray) -> np.ndarray:
        blur = in_layout(_filtered, rank=3)
        return blur(each, np.outer(bell, bell), padding="valid", data_format=args["data_format"])

    first, second, c1, c2 = mean(x), mean(y), (k1 * max_val) ** 2, (k2 * max_val) ** 2
    brightness = (2 * first * second + c1) / (first**2 + second**2 + c1)
    together, apart = mean(x * y) - first * second, mean(x**2 + y**2) - first**2 - second**2
    return (brightness * (2 * together + c2) / (apart + c2)).mean((-3, -2, -1))


def moves_pixels(x: Any, output: np.ndarray, alpha: float, **args: Any) -> bool | None:
    """Every output is an input pixel or the fill value, or with `bilinear` a blend of them."""
    if not alpha:
        return None
    known = np.append(x[0], [args["fill_value"]] * (args["fill_mode"] == "constant"))
    if output.min() < known.min() - 1e-5 or output.max() > known.max() + 1e-5:
        return False
    copied = np.isin(output.astype("float32"), known.astype("float32")).all()
    if x[0].size < 100:  # In a small picture, every pixel may come from one side of the rim.
        return bool(copied) or args["interpolation"] == "bilinear"
    filled = output.max() > 1  # No input pixel is above 1.
    return copied == (args["interpolation"] == "nearest") and filled == (args["fill_value"] > 1)


def _margins(x: np.ndarray, *given: int | None, sign: int) -> np.ndarray:
    """Pads by the margins, or crops if `sign` is negative.

    Of an axis's two margins and its target size, one is `None` and follows from the others.
    """
    for axis, (before, after, target) in enumerate((given[::2], given[1::2]), start=1):
        both = 0 if target is None else sign * (target - x.shape[axis])
        before = both - (after or 0) if before is None else before
        after = both - before if after is None else after
        widths = [(before, after) if each == axis else (0, 0) for each in range(4)]
        x = np.pad(x, widths) if sign > 0 else x.take(range(before, x.shape[axis] - after), axis)
    return x


def _margin_op(name: str, target: tuple[int, int], sign: int) -> Any:
    def how(f: Function, x: Any, top: int, left: int, form: str, data_format: str) -> Any:
        given: dict[str, tuple[int | None, ...]] = {
            "margins": (top, left, 2, 0, None, None),
            "target": (top, left, None, None, *target),
            "from_end": (None, None, top, left, *target),
        }
        return f(x, *given[form], data_format=data_format)

    twin = in_layout(lambda x, *given: _margins(x, *given, sign=sign), rank=3)
    vary: dict[str, list[Any]] = {
        "top": [1, 0],
        "left": [2, 0],
        "form": ["margins", "target", "from_end"],
    }
    return op(name, pictures(5), vary | FORMS, twin, how, fixed=True)


OPS = table(
    op(
        "resize",
        pictures(),
        {
            "size": TARGETS,
            "interpolation": ["bilinear", "nearest", "bicubic", "lanczos3", "lanczos5"],
            "antialias": [False, True],
            "crop_to_aspect_ratio": [False, True],
            "pad_to_aspect_ratio": [False, True],
            **FORMS,
            "fill_value": [0.0, 0.7],
        },
        in_layout(_resized, rank=3),
        illegal=_cannot_resize,
        together=[("size", *FORMS, "fill_value")],  # Each form pads each axis with its own code.
    ),
    on_pictures("rgb_to_grayscale", {}, lambda x: x @ [[0.2989], [0.587], [0.114]]),
    on_pictures("rgb_to_hsv", {}, _by_pixel(colorsys.rgb_to_hsv)),
    on_pictures("hsv_to_rgb", {}, _by_pixel(colorsys.hsv_to_rgb)),
    on_pictures(
        "gaussian_blur",
        {"kernel_size": [(3, 3), (5, 3), (2, 2)], "sigma": [(1.0, 1.0), (0.6, 2.0)]},
        _blurred,
        5,
    ),
    _margin_op("pad_images", (20, 24), 1),
    _margin_op("crop_images", (3, 2), -1),
    op(
        "affine_transform",
        _for_each_picture(TRANSFORM),
        {"interpolation": ["bilinear", "nearest"]} | FILLS | FORMS,
        in_layout(_warped, rank=3),
        illegal=_fills_nothing,
        # The formula reads only six numbers of one transform. See gradients/affine_transform.
        differentiable=False,
    ),
    op(
        "map_coordinates",
        [Tensor("height", "width"), Tensor(2, "points", 3, values=values.uniform(-3, 9))],
        {"order": [1, 0]} | FILLS | {"fill_mode": [*MODES, "mirror"]},
        _sampled,
        illegal=_fills_nothing,
        hard=CALLS,
    ),
    op(
        "perspective_transform",
        _for_each_picture(
            CORNERS, CORNERS * [0.913, 1.123] + [[0.31, 0.17], [0, 0], [0.23, 0], [0, 0.41]]
        ),
        {"interpolation": ["bilinear", "nearest"], "fill_value": [0, 0.5]} | FORMS,
        voted=True,
    ),
    op(
        "scale_and_translate",
        Tensor("height", "width", 3),
        {
            "method": ["linear", "cubic", "lanczos3", "lanczos5"],
            "antialias": [True, False],
            "output_shape": [(5, 4, 3), (2, 7, 3)],
            "scale": [[1.3, 0.6], [0.71, 2.13]],
            "translation": [[0.4, -0.3], [-0.23, 0.87]],
            "spatial_dims": [(0, 1), (1, 0)],
        },
        voted=True,
    ),
    op("sobel_edges", pictures(3), LAYOUTS, voted=True),
    op(
        "ssim",
        pictures(5, count=2),
        {"max_val": [1.0, 2.0], "filter_size": [3, 5], "filter_sigma": [1.5, 0.8]}
        | {"k1": [0.01, 0.4], "k2": [0.03, 0.2]}
        | FORMS,
        _similarity,
    ),
    op(
        "elastic_transform",
        pictures(3),
        {"alpha": [0.0, 6.0], "sigma": [1.0, 0.6], "seed": [7]}
        | FORMS
        | {"interpolation": ["bilinear", "nearest"]}
        | {"fill_mode": ["reflect", "constant", "nearest", "wrap"], "fill_value": [0.0, 9.0]},
        lambda x, alpha, **_: None if alpha else x,  # Without strength it moves nothing.
        illegal=_fills_nothing,
        random=lambda alpha: alpha != 0,
        properties=[moves_pixels],
        together=[("alpha", "interpolation", "fill_mode")],
    ),
    hard=(*CALLS, "empty"),
)
