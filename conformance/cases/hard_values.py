"""The domains of the variants that give a case the values which random draws never hit."""

from collections.abc import Callable

import numpy as np

from .values import Domain, Draw, Shape, one_of

_EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0]
# Their squares overflow and underflow in float32.
_FACTORS = {"huge": 1e25, "tiny": 1e-25}
# None is a float32, so an op that computes in floats gives itself away. No sign change overflows.
_LIMITS = [sign * size for size in (2**31 - 1, 2**31 - 2, 2**24 + 1, 3) for sign in (1, -1)]


def _sprinkled(domain: Domain, specials: list[float]) -> Domain:
    """Dense in the first row, so that they meet each other. Elsewhere some slices have none."""

    def draw(rng: np.random.Generator, shape: Shape) -> np.ndarray:
        share = np.full(shape, 0.15)
        share[:1] = 0.7
        return np.where(rng.random(shape) < share, rng.choice(specials, shape), domain(rng, shape))

    return draw


def _scaled(factor: float) -> Callable[[Domain], Domain]:
    def scaled(domain: Domain) -> Domain:
        if isinstance(domain, Draw):
            return Draw(domain.method, domain.first * factor, domain.second * factor)
        return lambda rng, shape: domain(rng, shape) * factor

    return scaled


# From a tensor's own domain to the one that it has under the variant.
DOMAINS: dict[str, Callable[[Domain], Domain]] = {
    "edges": lambda domain: one_of(_EDGES),
    "infinite": lambda domain: _sprinkled(domain, [np.inf, -np.inf, np.inf, -np.inf, 0.0]),
    "nan": lambda domain: _sprinkled(domain, [np.nan, np.nan, np.nan, 0.0]),
    **{name: _scaled(factor) for name, factor in _FACTORS.items()},
    "limits": lambda domain: one_of(_LIMITS),
}


def dtype_changed_by(name: str) -> str:
    return "int32" if name == "limits" else "float32"
