"""What `export` did, as text and as the record beside the file. docs/export.md has the format."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from ...paths import path_named
from ...records.run_folder import TOOL
from ...remedy import Changes, Remedy, all_remedies
from ...report.terminal import count, printable, sizes_text
from ..profile import ModelProfile
from ..report import Blamed, RunnerResult, failure_in_words, labelled, rows_in_words, some
from .attempts import Attempt

FORMAT = 1
_ADVICE = {
    "--fix": "A file for one size passed, with {}. Other sizes may do too.",
    "--lookups-apart": "A file that takes ids in the place of text passed, with {}.",
    "--reference": "The backends disagree, and a file agrees with its own. If you trained on that"
    " one, add {}.",
}


@dataclass(frozen=True)
class Trial:
    attempt: Attempt
    row: RunnerResult
    fixed: Mapping[str, int]

    @property
    def name(self) -> str:
        return f"{self.attempt}" + (f", fixed at {sizes_text(self.fixed)}" if self.fixed else "")


@dataclass(repr=False)
class ExportReport:
    """`ok`, `file`, `runner` and `remedies` are public. Print it for the rest."""

    name: str
    file: str
    format: str
    profile: ModelProfile
    versions: Mapping[str, str]
    trials: list[Trial] = field(default_factory=list)
    passed: Trial | None = None
    changes: Changes = field(default_factory=Changes)  # Of the file that passed.
    left: list[Blamed] = field(default_factory=list)
    passes_with: Sequence[str] = ()  # Flags that were tried, and not asked for.
    files: Mapping[str, str] = field(default_factory=dict)  # The hash of each that was written.
    out_of_time: float = 0  # The limit in minutes, if it was reached.

    @property
    def ok(self) -> bool:
        """The file was written, and that very file passed."""
        return self.passed is not None

    def __bool__(self) -> bool:
        return self.ok

    @property
    def runner(self) -> str | None:
        return str(self.passed.attempt.exporter) if self.passed else None

    @property
    def remedies(self) -> list[str]:
        return [each.name for each in self._acted if each.name != "ports"]

    @property
    def _acted(self) -> list[Remedy]:
        return [each for name, each in all_remedies().items() if name in self.changes.layers]

    def __repr__(self) -> str:
        lines = self._written(self.passed) if self.passed else self._refused()
        return "\n".join(map(printable, lines))

    def _written(self, passed: Trial) -> Iterator[str]:
        yield f"Wrote {self.file}, and its record {self.file}.json"
        yield labelled("by", str(passed.attempt.exporter))
        if (first := self.trials[0]) is not passed:
            yield labelled("because", f"{first.name}: {failure_in_words(first.row.result)}")
        for remedy in self._acted:
            layers = some(self.changes.layers[remedy.name])
            causes = f"  [{', '.join(remedy.cures)}]" if remedy.cures and not remedy.always else ""
            yield labelled("changed", f"{layers}{': ' * bool(layers)}{remedy.change}{causes}")
        if passed.fixed:
            yield labelled("fixed", f"it takes only {sizes_text(passed.fixed)}")
        tried = "; ".join(map(sizes_text, passed.row.result.passes))
        yield labelled("tried at", tried or "its only sizes")
        for each in self.profile.decisions if "branches" in self.remedies else ():
            if each.factor is None:
                yield labelled("untried", f"no input took the other side of {each.place}")
        if rows := passed.row.rows:
            yield labelled("example", f"{count(rows.count, 'row')}: {rows_in_words(rows)}")
        if self.profile.vacuous:
            yield labelled("weights", "its own hardly show an error, so seeded ones were tried too")
        for advice in filter(None, [*self.changes.advice, path_named(self.format).runtime]):
            yield labelled("to run it", advice)

    def _refused(self) -> Iterator[str]:
        yield f"No export passed, so {self.file} was not written."
        alike = defaultdict(list)
        for trial in self.trials:
            alike[failure_in_words(trial.row.result)].append(trial.name)
        for failure, names in alike.items():
            yield from (labelled("tried", name) for name in names)
            yield labelled("", failure)
        for doubt in dict.fromkeys(d for trial in self.trials for d in trial.row.doubts):
            yield labelled("unproven", doubt)
        for each in self.left:
            yield labelled("left", f"{some(each.layers)} ({each.kind})")
            yield from (labelled("op", text) for text in each.ops)
            yield from [labelled("cause", each.cause)] if each.cause else []
        if self.out_of_time:
            yield f"It stopped after {self.out_of_time:g} minutes. --minutes allows more."
        elif self.passes_with:
            yield _ADVICE[self.passes_with[0].split()[0]].format(" ".join(self.passes_with))

    def record(self) -> bytes:
        found: dict[str, object] = {
            "format": FORMAT,
            "tool": TOOL,
            "model": self.name,
            "ok": self.ok,
            "attempts": {trial.name: trial.row.state for trial in self.trials},
            "versions": self.versions,
            "files": self.files,
            "passes_with": self.passes_with,
        }
        if passed := self.passed:
            changes = [
                {"remedy": r.name, "change": r.change, "cures": r.cures}
                | {"layers": self.changes.layers[r.name]}
                for r in self._acted
            ]
            found |= {
                "runner": self.runner,
                "changes": changes,
                "inputs": self.changes.inputs
                or {i.name: list(i.axes) for i in self.profile.inputs},
                **self.changes.record,
                "sizes": passed.row.result.passes,
                "rows": passed.row.rows,
                "runtime": path_named(self.format).runtime,
            }
        return msgspec.json.format(msgspec.json.encode(found)) + b"\n"
