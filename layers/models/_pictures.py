"""Images for whole models."""

import numpy as np

from conformance import Dim, Tensor, values


def photograph(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Crops of the astronaut that ships in scikit-image: smooth areas, edges and saturation."""
    from skimage import data

    whole = data.astronaut()[::4, ::4]
    batch, height, width, _ = shape
    corners = rng.integers(0, [129 - height, 129 - width], (batch, 2))
    return np.stack([whole[top : top + height, left : left + width] for top, left in corners])


def pixels(picture: str, least: int = 1, multiple: int = 1) -> Tensor:
    noise = values.uniform(0, 255)
    # The traced batch is 2.
    domains = {
        "noise": noise,
        "photograph": photograph,
        "blank_traced": lambda rng, shape: noise(rng, shape) * (shape[0] != 2),
        "blank_later": lambda rng, shape: noise(rng, shape) * (shape[0] == 2),
    }
    sides = (Dim(name, min=least, multiple=multiple) for name in ("height", "width"))
    return Tensor("batch", *sides, 3, values=domains[picture])


def sizes(*rows: tuple[int, int, int]) -> list[dict[str, int]]:
    return [dict(zip(("batch", "height", "width"), row, strict=True)) for row in rows]
