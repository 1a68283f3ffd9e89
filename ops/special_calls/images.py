"""Images of integers, single images and volumes, and the other spellings of their arguments."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from keras import ops
from scipy import ndimage

from conformance import Tensor, values
from conformance.cases.grid import Table
from conformance.layers._windows import pool_adaptively, taps
from conformance.layers.image._resampling import resize

from .._layouts import in_layout, laid_out
from ._calls import Call, call, calls
from ._inputs import given, numbers, positives

LAYOUTS = {"last": "channels_last", "first": "channels_first"}
SIZES = {2: (3, 2), 3: (2, 3, 2)}
# No point is half way between two pixels, and some are outside the image.
POINTS = given([[0.3, 1.9, 2.2, -1.7, 3.1], [3.4, 0.1, 2.7, 1.2, 6.3]], "float32")
# The strides, the padding and the image's size. The patches abut, are cropped, and overlap.
TILINGS: dict[str, tuple[int | None, str, tuple[int, ...]]] = {
    "abutting": (None, "valid", (6, 6, 6)),
    "cropped": (None, "same", (7, 4, 5)),
    "overlapping": (1, "valid", (4, 5, 3)),
    "overlapping_cropped": (1, "same", (4, 5, 3)),
}


def _pixels(*axes: int) -> Tensor:
    """Multiples of 16, so that the mean of a few of them is whole."""
    return Tensor(*axes, dtype="uint8", values=values.one_of(range(0, 256, 16)))


def _extracted(x: np.ndarray, size: Any, strides: Any, padding: str) -> np.ndarray:
    return np.concatenate([met for _, met in taps(x, size, strides or size, padding)], axis=-1)


def _rebuilt(x: np.ndarray, size: Any, strides: Any, padding: str, output_size: Any) -> np.ndarray:
    """Each pixel is the mean of the patches that hold it."""
    grid, steps = np.array(x.shape[1:-1]), np.broadcast_to(strides or size, len(size))
    whole = (grid - 1) * steps + size
    parts = np.split(x, np.prod(size), axis=-1)
    total, count = np.zeros((2, len(x), *whole, parts[0].shape[-1]))
    for offset, part in zip(np.ndindex(size), parts, strict=True):
        at = (slice(None), *map(slice, offset, offset + grid * steps - steps + 1, steps))
        total[at] += part
        count[at] += 1
    start = (whole - (output_size or whole)) // 2
    return np.asarray((total / count)[:, *map(slice, start, start + (output_size or whole))])


def _patches(rank: int, tiling: str, layout: str, batched: bool) -> Iterator[Call]:
    strides, padding, whole = TILINGS[tiling]
    size, whole, data_format = SIZES[rank], whole[:rank], LAYOUTS[layout]
    form = f"{rank}d_{tiling}_{layout}" + "_single" * (not batched)
    args: dict[str, Any] = {"size": size, "strides": strides, "padding": padding}
    pieces = numbers(*_extracted(np.zeros((2, *whole, 2)), **args).shape)
    args["data_format"] = data_format
    yield from call(
        "reconstruct_patches",
        form,
        laid_out(pieces, data_format, batched),
        in_layout(_rebuilt, rank + 1),
        output_size=whole if padding == "same" else None,
        **args,
    )
    if tiling == "cropped":
        image = laid_out(numbers(2, *whole, 2), data_format, batched)
        yield from call("extract_patches", form, image, in_layout(_extracted, rank + 1), **args)


def _sampled(x: Any, places: Any, order: int, fill_mode: str, fill_value: float = 0) -> np.ndarray:
    mode = "grid-constant" if fill_mode == "constant" else fill_mode
    found = ndimage.map_coordinates(x * 1.0, places, order=order, mode=mode, cval=fill_value)
    return np.asarray(found if x.dtype.kind == "f" else found.round())


def _scaled(form: str, x: Tensor, method: str, interpolation: str) -> list[Call]:
    """Without a translation it resizes."""
    return call(
        "scale_and_translate",
        form,
        x,
        lambda x: resize(x[None] * 1.0, (6, 8), interpolation, True)[0],
        subject=lambda x: ops.image.scale_and_translate(
            x, (6, 8, 2), np.array([2.0, 2.0], "f"), np.zeros(2, "f"), (0, 1), method
        ),
    )


def _pooled(name: str, reduce: Any) -> list[Call]:
    def twin(x: np.ndarray, output_size: Any) -> np.ndarray:
        return pool_adaptively(x, reduce, output_size)

    return call(name, "tuple", numbers(2, 5, 7, 2), twin, output_size=(2, 3))


CASES = Table(
    [
        calls(
            "patches",
            *(
                _patches(rank, tiling, layout, batched)
                for rank, tiling, layout, batched in itertools.product(
                    (3, 2), TILINGS, LAYOUTS, (True, False)
                )
                # `ops/` has batches of images.
                if (rank == 3 or not batched) and (layout == "last" or "overlapping" not in tiling)
            ),
            call(
                "reconstruct_patches",
                "integers",
                Tensor(1, 3, 2, 4, dtype="int32", values=values.one_of(range(0, 99, 4))),
                _rebuilt,
                size=(2, 2),
                strides=1,
                padding="valid",
                output_size=None,
            ),
        ),
        calls(
            "image_forms",
            call(
                "resize",
                "uint8",
                _pixels(2, 3, 4, 3),
                lambda x, size: resize(x * 1.0, size, "bilinear", False),
                size=(6, 8),
            ),
            call(
                "resize",
                "uint8_rounded",
                Tensor(2, 2, 9, 3, dtype="uint8", values=values.integers(0, 256)),
                lambda x, size: resize(x * 1.0, size, "bilinear", False).round(),
                size=(2, 7),
            ),
            call(
                "resize",
                "uint8_overshooting",
                Tensor(1, 1, 4, 3, dtype="uint8", values=values.one_of([0, 255])),
                lambda x, size, **_: resize(x * 1.0, size, "lanczos3", True).round().clip(0, 255),
                size=(1, 8),
                interpolation="lanczos3",
                antialias=True,
            ),
            call("rgb_to_grayscale", "gray", positives(2, 3, 4, 1), np.copy),
            call(
                "map_coordinates",
                "integers",
                [_pixels(4, 5), POINTS],
                _sampled,
                order=1,
                fill_mode="constant",
                fill_value=7.0,
            ),
            call(
                "map_coordinates",
                "one_row",
                [numbers(1, 5), POINTS],
                _sampled,
                order=1,
                fill_mode="mirror",
            ),
            _scaled("bilinear", numbers(3, 4, 2), "bilinear", "bilinear"),
            _scaled("bicubic", numbers(3, 4, 2), "bicubic", "bicubic"),
            _scaled("uint8", _pixels(3, 4, 2), "linear", "bilinear"),
            _pooled("adaptive_max_pool", np.max),
            _pooled("adaptive_average_pool", np.mean),
        ),
    ]
)
