"""A change that the shrinker makes to a case, beyond what an id can say."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    sizes: tuple[tuple[tuple[str, int], ...], ...] = ()  # These replace the case's own sizes.
    static: frozenset[str] = frozenset()  # These dimensions are fixed at their last size.
    # The source of `outputs(*inputs)`, which replaces the case's function.
    program: str | None = None
