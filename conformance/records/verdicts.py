"""Verdicts, findings, and the line that a cell gets in `results.jsonl`."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from .differences import Difference
from .observation import CellName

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
WRONG_OUTPUTS: tuple[Verdict, ...] = ("wrong_value", "wrong_shape")
FAILURES: tuple[Verdict, ...] = get_args(FailureVerdict)
SILENT = FAILURES[:4]  # Nothing raised: the user gets a wrong answer.

Check = Literal[
    "runs",  # Nothing raises, crashes or hangs.
    "outputs",  # The outputs equal those of the formula, or of other runners.
    "dtype",  # So do their dtypes.
    "stated_shape",  # They have the shape that the case file states.
    "law",  # Another way to compute them gives the same.
    "property",  # A property that the case file states is true of them.
    "inference",  # Keras infers their shape and dtype, for inputs with `None` axes.
    "static_inference",  # It does so for inputs of these very sizes.
    "declaration",  # The artifact declares their shape and dtype.
    "graph",  # What the artifact says about the inside of its graph is true.
    "weights",  # The artifact holds every weight.
    "side_effect",  # The call leaves its inputs and the weights alone.
    "interface",  # The artifact's inputs and outputs have the promised names, order and dtypes.
    "original",  # Saving or exporting leaves the model as it was.
    "rejection",  # The model raises where the case file says that it must.
    "pair",  # Two results that the path worked out in different ways agree.
    "rows",  # The outputs are right for every row of a user's example.
    "use",  # A user's model also works without its optional inputs, with masks, and as a file.
    "evidence",  # There is something to compare with, and agreeing with it means something.
]
Culprit = Literal["exporter", "runtime"]
# How a failure differs from what its cell did before. `sentences.py` has the words for both.
Change = Literal["passed", "sizes", "check", "error", "form", "values", "stale"]
# Why a known cell was not held to the whole of a record.
Looseness = Literal["", "unrecorded", "unsteady", "seed", "packages", "device"]
FORMULA = "the formula"  # Its name among a finding's references.


@dataclass(frozen=True)
class Comparison:
    """The answer of one check."""

    verdict: Verdict
    difference: Difference | None = None
    output: int | None = None  # Which one, in flat order.
    share: float = 0.0  # The worst error, as a share of its tolerance.
    reason: str = ""  # For an answer that no `difference` describes.

    @property
    def differs(self) -> bool:
        return self.verdict in FAILURES


@dataclass(frozen=True)
class Finding:
    """One check that did not pass, at one choice of sizes.

    `detail`, `against` and `note` are for people. `sentences.py` makes them from the other fields,
    and only a ledger's `error` pattern reads them back.
    """

    verdict: Verdict
    detail: str
    sizes: dict[str, int] | None = None  # `None` when the cell never got as far as a call.
    against: str = ""
    output: int | None = None  # Which one, in flat order.
    stage: str | None = None  # Where it raised, if it did.
    error: str = ""
    traceback: str = ""
    tie: bool = False  # The backends disagree, and no side has more votes.
    follows: str | None = None  # The runner whose failure this only repeats.
    known: str | None = None
    note: str = ""
    check: Check = "runs"
    references: tuple[str, ...] = ()  # Runners, `FORMULA`, or the name of a law or a property.
    difference: Difference | None = None
    culprit: Culprit | None = None
    change: Change | None = None
    was_known: str | None = None  # The entry that would explain it, but for the `change`.
    lacks: str = ""  # The package, its version, and the name that it no longer has.

    @property
    def has_repro(self) -> bool:
        """Whether a call at the case's sizes shows it, as blame and `repro` need."""
        return self.check not in ("rows", "use")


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
    needs: tuple[CellName, ...] = ()  # It fails only after these cells have run in its process.
    recorded: bool = False  # It does what the record says that it does.
    loose: Looseness = ""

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
    def unproven(self) -> bool:
        """It was chosen and not judged, and the record does not say that it cannot be."""
        return self.verdict in ("inconclusive", "unavailable") and not self.recorded

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict in FAILURES]
