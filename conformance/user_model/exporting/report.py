"""What `export` did, as text and as the record beside the file. docs/export.md has the format."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from ...paths import path_named
from ...records.run_folder import TOOL
from ...report.terminal import count, printable, sizes_text
from ..profile import ModelProfile
from ..report import Blamed, RunnerResult, failure_in_words, labelled, rows_in_words, some
from .attempts import Attempt

FORMAT = 1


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
    fitting: Mapping[str, Sequence[str]] = field(default_factory=dict)
    left: list[Blamed] = field(default_factory=list)
    passes_fixed: Mapping[str, int] = field(default_factory=dict)  # Tried, and not asked for.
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
        return list(self.passed.attempt.remedies) if self.passed else []

    def __repr__(self) -> str:
        lines = self._written(self.passed) if self.passed else self._refused()
        return "\n".join(map(printable, lines))

    def _written(self, passed: Trial) -> Iterator[str]:
        yield f"Wrote {self.file}, and its record {self.file}.json"
        yield labelled("by", str(passed.attempt.exporter))
        if (first := self.trials[0]) is not passed:
            yield labelled("because", f"{first.name}: {failure_in_words(first.row.result)}")
        for remedy in passed.attempt.applied:
            layers = some(list(dict.fromkeys(self.fitting.get(remedy.name, ()))))
            causes = f"  [{', '.join(remedy.cures)}]" if remedy.cures and not remedy.always else ""
            yield labelled("changed", f"{layers}{': ' * bool(layers)}{remedy.change}{causes}")
        if passed.fixed:
            yield labelled("fixed", f"it takes only {sizes_text(passed.fixed)}")
        tried = "; ".join(map(sizes_text, passed.row.result.passes))
        yield labelled("tried at", tried or "its only sizes")
        if rows := passed.row.rows:
            yield labelled("example", f"{count(rows.count, 'row')}: {rows_in_words(rows)}")
        if self.profile.vacuous:
            yield labelled("weights", "its own hardly show an error, so seeded ones were tried too")
        if runtime := path_named(self.format).runtime:
            yield labelled("to run it", runtime)

    def _refused(self) -> Iterator[str]:
        yield f"No export passed, so {self.file} was not written."
        for trial in self.trials:
            yield labelled("tried", trial.name)
            yield labelled("", failure_in_words(trial.row.result))
        for doubt in dict.fromkeys(d for trial in self.trials for d in trial.row.doubts):
            yield labelled("unproven", doubt)
        for each in self.left:
            yield labelled("left", f"{some(each.layers)} ({each.kind})")
            yield from [labelled("cause", each.cause)] if each.cause else []
        if self.out_of_time:
            yield f"It stopped after {self.out_of_time:g} minutes. --minutes allows more."
        elif self.passes_fixed:
            flags = " ".join(f"--fix {name}={size}" for name, size in self.passes_fixed.items())
            yield f"A file for one size passed, with {flags}. Other sizes may do too."

    def record(self) -> bytes:
        found: dict[str, object] = {
            "format": FORMAT,
            "tool": TOOL,
            "model": self.name,
            "ok": self.ok,
            "attempts": {trial.name: trial.row.state for trial in self.trials},
            "versions": self.versions,
            "files": self.files,
        }
        if passed := self.passed:
            changes = [
                {"remedy": r.name, "change": r.change, "cures": r.cures}
                | {"layers": self.fitting.get(r.name, ())}
                for r in passed.attempt.applied
            ]
            found |= {
                "runner": self.runner,
                "changes": changes,
                "inputs": {each.name: each.axes for each in self.profile.inputs},
                "sizes": passed.row.result.passes,
                "rows": passed.row.rows,
                "runtime": path_named(self.format).runtime,
            }
        return msgspec.json.format(msgspec.json.encode(found)) + b"\n"
