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
    copies: int = 0

    @property
    def words(self) -> str:
        rare = {"copy a wrong eager": self.copies, "lack a declaration": self.undeclared}
        cells = self.passed + self.silent + self.raising + self.unjudged + sum(rare.values())
        parts = [
            f"{self.passed:,} pass",
            f"{self.silent:,} are silently wrong",
            f"{self.raising:,} raise",
            *(f"{number:,} {words}" for words, number in rare.items() if number),
            f"{self.unjudged:,} are refused or not judged",
        ]
        return f"Keras {self.keras}, {cells:,} cell{'s' * (cells != 1)}: {', '.join(parts)}."


def tally(runs: Runs) -> Tally:
    counts = Counter(map(outcomes.of_result, runs.results.values()))
    header = runs.stores[0].header
    return Tally(
        started=header.started,
        keras=header.versions["keras"],
        passed=counts["pass"],
        silent=counts["wrong"],
        raising=counts["raises"],
        unjudged=counts["unjudged"] + counts["refused"],
        undeclared=counts["undeclared"],
        copies=counts["copies"],
    )
