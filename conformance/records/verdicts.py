"""Verdicts, findings, and the line that a cell gets in `results.jsonl`."""

from dataclasses import dataclass, field
from typing import Literal, get_args

FailureVerdict = Literal[
    "wrong_value",
    "wrong_shape",
    "wrong_dtype",
    "wrong_inference",
    "frozen_dim",
    "error",
    "crash",
    "timeout",
]
Verdict = Literal[FailureVerdict, "inconclusive", "unsupported", "unavailable", "pass"]

WORST_FIRST: tuple[Verdict, ...] = get_args(Verdict)
FAILURES: tuple[Verdict, ...] = get_args(FailureVerdict)
SILENT = FAILURES[:4]  # Nothing raised: the user gets a wrong answer.


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    detail: str
    sizes: dict[str, int] | None = None  # None when the cell never got as far as a call.
    against: str = ""
    output: int | None = None  # Which one, in flat order.
    stage: str | None = None
    error: str = ""
    traceback: str = ""
    tie: bool = False  # The backends disagree, and no side has more votes.
    follows: str | None = None  # The runner whose failure this only repeats.
    known: str | None = None
    note: str = ""  # Whether the exporter or its runtime is at fault.


@dataclass(frozen=True)
class Result:
    case: str
    layers: tuple[str, ...]
    runner: str
    backend: str
    path: str
    verdict: Verdict
    known: str | None = None
    findings: list[Finding] = field(default_factory=list)  # Worst first.
    passes: list[dict[str, int]] = field(default_factory=list)  # The sizes with no finding.
    share: float | None = None  # The worst error among those, as a share of its tolerance.
    voters: tuple[str, ...] = ()
    copies: str | None = None  # It agrees with this runner, which is itself wrong: not safe.
    via: str = ""
    flaky: bool = False
    inherited: bool = False
    seconds: float = 0.0
    blame: tuple[str, ...] = ()  # From `check`: the names of the faulty layers.
    part: str | None = None  # And the case that holds the first of them alone.

    @property
    def failed(self) -> bool:
        return self.verdict in FAILURES

    @property
    def is_new(self) -> bool:
        return self.failed and self.known is None

    @property
    def judged(self) -> bool:
        return (self.failed or self.verdict == "pass") and not self.inherited

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict in FAILURES]
