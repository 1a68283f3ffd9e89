"""What a cell did on every row of a user's `--example`."""

from dataclasses import dataclass, field

PERCENTILES = (50, 95, 99, 100)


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
