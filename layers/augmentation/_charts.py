"""Images whose pixels hold their own places, so that an output shows how each was moved."""

from typing import Any

import numpy as np

from ..image._boxes import from_corners, in_pixels


def charts(count: int, size: Any) -> np.ndarray:
    """The channels are x and y of the pixel's centre, and the image's number, from 1."""
    number, y, x = np.indices((count, *size))
    return np.stack([x + 0.5, y + 0.5, number + 1], axis=-1).astype("float32")


def classes(shares: np.ndarray) -> np.ndarray:
    """Each box has a class of its own."""
    return np.arange(1, shares[..., 0].size + 1, dtype="int32").reshape(shares.shape[:-1])


def annotated(shares: np.ndarray, form: str, size: Any, data_format: str) -> dict[str, Any]:
    images = charts(len(shares), size)
    if data_format == "channels_first":
        images = np.moveaxis(images, -1, 1)
    boxes = from_corners(in_pixels(shares, size), form, size)
    return {
        "images": images,
        "segmentation_masks": images.copy(),
        "labels": np.eye(len(shares), dtype="float32"),
        "bounding_boxes": {"boxes": boxes, "labels": classes(shares)},
    }


def last(images: np.ndarray, data_format: str) -> np.ndarray:
    return np.moveaxis(images, -3, -1) if data_format == "channels_first" else images


def inner(image: np.ndarray, size: Any) -> np.ndarray:
    """The pixels that were read well within the chart, and so hold no fill."""
    whole = np.abs(image[..., 2] - image[..., 2].max()) < 1e-4
    return whole & np.all((image[..., :2] > 2) & (image[..., :2] < np.array(size[::-1]) - 2), -1)


def motion(image: np.ndarray, size: Any) -> np.ndarray:
    """The projective map that took a chart to this image, by least squares."""
    kept = inner(image, size)
    old, new = image[kept][:, :2], charts(1, image.shape[:2])[0][kept][:, :2]
    start = np.column_stack([old, np.ones(len(old))])
    across = np.hstack([start, 0 * start, -old * new[:, :1]])
    down = np.hstack([0 * start, start, -old * new[:, 1:]])
    fitted = np.linalg.lstsq(np.vstack([across, down]), new.T.ravel(), rcond=None)[0]
    return np.append(fitted, 1).reshape(3, 3)
