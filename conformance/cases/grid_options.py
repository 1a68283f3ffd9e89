"""The options of a grid, in groups by their job. docs/cases.md describes those of `@case`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# A function that is given, by name, those of the case's arguments and inputs that it asks for.
Hook = Callable[..., Any]


@dataclass(frozen=True)
class Expectations:
    """What the case file knows about the right outputs."""

    shape: Hook | None = None
    formula: Hook | None = None
    same_as: Hook | None = None  # Other arguments that must give the same outputs.
    properties: Sequence[Hook] = ()
    output_mask: Hook | None = None
    raises: Hook | None = None  # Whether the model must reject these sizes.


@dataclass(frozen=True)
class Abilities:
    """Which variants and paths make sense for the model."""

    spatial: int | Hook = 0  # How many spatial axes it has, if it takes a `data_format`.
    masking: bool = False
    training: bool = False
    only_moves: bool | Hook = False  # It does no arithmetic, so it takes integers too.
    differentiable: bool | Hook = True
    standalone: bool = False  # Its exports are also loaded in a process without Keras.
    hard: Sequence[str] = ()  # For an op: the variants of `variants.HARD` that it has an answer to.


@dataclass(frozen=True)
class Behaviour:
    """Ways in which the model differs from a plain function of each row of its input."""

    random: bool | Hook = False
    vacuous: bool | Hook = False  # Its outputs may be zeros, or ignore the input.
    mixes_rows: bool | Hook = False
    repeat: int | Hook = 1  # A stateful model is called this often, and the last call counts.


@dataclass(frozen=True)
class Sampling:
    """Which cases the tiers pick, and at which sizes they run."""

    together: Sequence[Sequence[str]] = ()  # Arguments that are tried in every combination.
    smoke: bool = False
    # Only then do the tiers pick the hard variants and the `COPY` paths. Keras has faults there
    # that most models meet, and the ledger names them for the built-in cases alone.
    built_in: bool = False
    slow: bool | Hook = False  # It runs when it is named by its id, and no tier picks it.
    deep: bool = False  # A whole network, which only the full tier has time for.
    sizes: Sequence[Mapping[str, int]] = ()  # These are run besides the chosen sizes.
    only_sizes: Hook | None = None  # These are run in place of the chosen sizes.


@dataclass(frozen=True)
class Seeding:
    """Where the weights and the inputs come from."""

    own_weights: bool = False  # The case sets the weights itself, and they are never changed.
    # The case sets the weights, but they are still nudged to measure the tolerance.
    given_weights: bool | Hook = False
    traced_apart: bool = False  # Exporters trace on other values than the artifact is run on.


@dataclass(frozen=True)
class Numerics:
    """What goes into the tolerance."""

    exact: bool = False  # It does no rounding, so there is none to measure.
    precision: str | Hook = "float32"  # The narrowest type that it computes in.
    tolerance: float | None = None  # The user's own, which replaces the measured one.
    resolution: float = 0.0  # In outputs from 0 to 1, no smaller error counts.
    longest_resized: int = 0  # Coordinates along so long an axis round that much more.
    reference: str = ""  # The backend that is right by definition, in the place of a vote.
