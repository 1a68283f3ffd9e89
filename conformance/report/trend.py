"""How many cells of a run pass and fail, which is one point of the trend."""

from collections import Counter
from dataclasses import dataclass

from ..judge.diff import Runs
from . import outcomes


@dataclass(frozen=True)
class Tally:
    """These are stored in `night.json`."""

    started: str
    keras: str
    passed: int
    silent: int
    raising: int
    unjudged: int
    undeclared: int = 0

    @property
    def words(self) -> str:
        cells = self.passed + self.silent + self.raising + self.undeclared + self.unjudged
        parts = [
            f"{self.passed:,} pass",
            f"{self.silent:,} are silently wrong",
            f"{self.raising:,} raise",
            *[f"{self.undeclared:,} lack a declaration"] * bool(self.undeclared),
            f"{self.unjudged:,} are refused or not judged",
        ]
        return f"Keras {self.keras}, {cells:,} cell{'s' * (cells != 1)}: {', '.join(parts)}."


def tally(runs: Runs) -> Tally:
    counts: Counter[str] = Counter()
    for result in runs.results.values():
        if result.failed:
            counts[min(map(outcomes.of_finding, result.failures), key=outcomes.OUTCOMES.index)] += 1
        else:
            counts["pass" if result.verdict == "pass" else "unjudged"] += 1
    header = runs.stores[0].header
    numbers = (counts[name] for name in ("pass", "wrong", "raises", "unjudged", "undeclared"))
    return Tally(header.started, header.versions["keras"], *numbers)
