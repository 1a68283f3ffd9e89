"""A change that the shrinker makes to a case, beyond what an id can say."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    sizes: tuple[tuple[tuple[str, int], ...], ...] = ()  # In place of the chosen ones.
    static: frozenset[str] = frozenset()  # Dimensions fixed at their last size.
    program: str | None = None  # Source of `outputs(*inputs)`, in place of the case's function.
