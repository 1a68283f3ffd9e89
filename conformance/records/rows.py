"""What a cell did on every row of a user's `--example`."""

from dataclasses import dataclass, field

PERCENTILES = (50, 95, 99, 100)


@dataclass(frozen=True)
class ClassLoss:
    """The rows of one class of the model's that the artifact gives to another."""

    label: int
    rows: int
    lost: int
    # A row weighs as much as the model prefers its class to the next, from 0 to 1.
    weight: float
    lost_weight: float


@dataclass(frozen=True)
class OutputErrors:
    """Root mean squares over all rows, as shares of the output's scale."""

    place: str
    error: float
    variation: float  # Of the model's own output, from row to row.
    columns: list[tuple[float, float]] = field(default_factory=list)  # Both, for a narrow output.
    classes: list[ClassLoss] | None = None  # Those that lose a row, if the output is of scores.


@dataclass(frozen=True)
class Rows:
    """A row's error is the largest in any of its outputs, as a share of that output's scale."""

    count: int
    errors: dict[int, float] = field(default_factory=dict)  # By percentile.
    worst: list[int] = field(default_factory=list)  # Row numbers, from the largest error down.
    # Shares of the rows, for a classifier.
    agreement: float | None = None
    accuracy: float | None = None
    reference_accuracy: float | None = None
    recorded: bool = False  # The reference is `--expected`, and not the model.
    min_agreement: float | None = None  # The flag's value, so that a stored run is judged alike.
    outputs: list[OutputErrors] = field(default_factory=list)
