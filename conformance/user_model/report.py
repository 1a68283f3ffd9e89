"""What `check` found, and how it reads."""

import html
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..paths import Runner, path_named
from ..records.error_text import missing_operator
from ..records.rows import Rows
from ..records.verdicts import Finding, Result
from ..report.terminal import count, printable, repro_command, sizes_text
from . import input_values
from .profile import ModelProfile
from .reasons import whole_reason
from .size_search import limits_in_words

_MOST_NAMED = 8
_FROM_KERAS_2 = (
    "Keras 3 gives some layers other answers, hard_sigmoid among them. Compare with outputs"
    " recorded from Keras 2, by --expected"
)
_COMPRESSIONS = {
    "int8": "quantized, so it is judged by the rule for such files",
    "float16": "float16 weights, which set the tolerance",
}


@dataclass(frozen=True)
class Blamed:
    """Layers that fail in one way."""

    layers: list[str]
    kind: str
    together: bool  # They fail only as a group.
    detail: str
    case: str  # The id to give to `repro`.
    cause: str | None = None
    explains: bool = True  # Otherwise the model's own error comes first, and hides this fault.
    ops: Sequence[str] = ()  # In words: those in a custom layer that are known to fail so.


@dataclass(frozen=True)
class RunnerResult:
    """One runner's answer, over the model's own weights and any seeded ones."""

    result: Result  # The worst of its results.
    safe: bool
    counts: bool  # It is a failure that makes the check fail.
    blamed: list[Blamed] = field(default_factory=list)
    cause: str | None = None
    instead: list[str] = field(default_factory=list)  # Other ways to export, which have passed.
    doubts: list[str] = field(default_factory=list)  # Why right outputs prove too little.
    has_arguments: bool = False  # The export's call has more than a plain `model.export`.
    kept: str | None = None
    graph: str = ""
    export_call: tuple[str, ...] = ()
    plain_call: Result | None = None  # The same export without our arguments.
    rows: Rows | None = None
    right_sizes: str | None = None  # In words, for an export that is right only in a range.

    @property
    def is_export(self) -> bool:
        return not path_named(Runner.parse(self.result.runner).path).is_keras

    @property
    def lacks(self) -> str:
        return next((finding.lacks for finding in self.result.findings if finding.lacks), "")

    @property
    def state(self) -> str:
        result = self.result
        if result.inherited and result.failed:
            return "broken"
        return "copies" if result.copies and result.verdict == "pass" else result.verdict


@dataclass(frozen=True, repr=False)
class CheckReport:
    """`ok`, `safe`, `verdicts` and `blame` are public. Print it for the rest."""

    name: str
    profile: ModelProfile
    rows: list[RunnerResult]
    results: list[Result]
    folder: str | None  # The run folder, if `repro` can use it.
    unfit: list[str] = field(default_factory=list)  # Runners that cannot take such a model.
    require: bool = False

    @property
    def ok(self) -> bool:
        """No failure but those that your own ledger accepts, and a safe export if any was tried."""
        failed = self.says_nothing or any(row.counts for row in self.rows)
        return not failed and (self._ships or not (self.require or self.tried_exports))

    @property
    def tried_exports(self) -> bool:
        return any(row.is_export and row.state != "unavailable" for row in self.rows)

    @property
    def says_nothing(self) -> bool:
        return not any(result.judged or result.failed for result in self.results)

    @property
    def _ships(self) -> bool:
        return any(row.safe and row.is_export for row in self.rows)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def safe(self) -> list[str]:
        return [row.result.runner for row in self.rows if row.safe]

    @property
    def verdicts(self) -> dict[str, str]:
        return {row.result.runner: row.result.verdict for row in self.rows}

    @property
    def blame(self) -> dict[str, list[str]]:
        return {row.result.runner: list(row.result.blame) for row in self.rows if row.result.blame}

    def __repr__(self) -> str:
        return "\n".join([*inferred(self.name, self.profile), "", self.findings()])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def findings(self) -> str:
        lines = [*self._matrix()]
        lines += self._example_rows()
        for row in self.rows:
            if row.state not in ("pass", "unavailable"):
                lines += ["", *self._details(row)]
        lines += ["", *self.advice()]
        graphs = [f"\n\n{row.result.runner}:\n{row.graph}" for row in self.rows if row.graph]
        shown = [line for graph in graphs for line in graph.splitlines()[1:]]
        return "\n".join(map(printable, [*shown, *lines]))

    def _matrix(self) -> Iterator[str]:
        cells: dict[str, dict[str, str]] = defaultdict(dict)
        for row in self.rows:
            backend, _, path = row.result.runner.partition("/")
            cells[path][backend] = row.state.upper() if row.counts else row.state
        backends = list(dict.fromkeys(row.result.backend for row in self.rows))
        width = max(map(len, cells), default=0) + 2
        for path, states in [("", dict(zip(backends, backends, strict=True))), *cells.items()]:
            yield (
                f"{path:<{width}}" + "".join(f"{states.get(b, '.'):<17}" for b in backends)
            ).rstrip()

    def _example_rows(self) -> Iterator[str]:
        compared = [(row.result.runner, row.rows) for row in self.rows if row.rows]
        if compared:
            against = "--expected" if compared[0][1].recorded else "the model"
            yield ""
            yield (
                f"The example's {count(compared[0][1].count, 'row')} against {against}; errors are"
                " shares of the outputs' scale"
            )
        for runner, rows in compared:
            yield f"    {runner:<24}{rows_in_words(rows)}"

    def _details(self, row: RunnerResult) -> Iterator[str]:
        result = row.result
        yield f"{row.state}  {result.runner}" + (
            f"  (accepted as {result.known})" if result.known else ""
        )
        yield from (labelled(*fact) for fact in self.facts(row))

    def facts(self, row: RunnerResult) -> Iterator[tuple[str, str]]:
        """What is said of a runner that did not pass, as pairs of a label and its text."""
        result = row.result
        if not result.findings:
            yield "why", f"it agrees with {result.copies}, which is wrong"
            return
        finding = result.findings[0]
        where = f"stage {finding.stage}" if finding.sizes is None else sizes_text(finding.sizes)
        where = "the example" if finding.check == "rows" else where
        where = finding.against if finding.check == "use" else where
        if row.state == "broken":
            reason = finding.lacks or finding.detail
            yield "why", f"it fails for every model, not only for yours: {reason}"
        elif result.failed:
            yield "fails at", f"{where}    {in_short(finding)}"
        else:
            yield "why", finding.detail if row.doubts else in_short(finding)
        extra = {
            "passes at": sizes_text(result.passes[0]) if result.passes and finding.sizes else "",
            "range": row.right_sizes or "",
            "weights": "seeded" if "seeded" in result.case else "",
            "against": f"{finding.against}: a tie" if finding.tie else "",
            "follows": finding.follows or "",
            "fault of": finding.note,
        }
        yield from ((name, text) for name, text in extra.items() if text)
        others = (f for f in result.findings[1:] if f.verdict == "inconclusive" and not f.sizes)
        yield from (("unproven", each.detail) for each in others)
        for each in row.blamed:
            names = some(each.layers, " + " if each.together else ", ")
            yield (
                "blame" if each.explains else "also",
                f"{names} ({each.kind}{', only together' * each.together})",
            )
            if len(row.blamed) > 1 and each.detail:
                yield "", each.detail
            yield from (("op", text) for text in each.ops)
            if each.cause:
                yield "cause", each.cause
        if row.cause:
            yield "cause", row.cause
        yield from (("instead", text) for text in row.instead)
        if self.folder and result.failed and not result.inherited and finding.has_repro:
            yield "next", repro_command(result, ["--run", self.folder])

    def advice(self) -> Iterator[str]:
        exports = [row for row in self.rows if row.is_export]
        absent = [r.result for r in self.rows if r.state == "unavailable"]
        if self.profile.fixed:
            fixed = sizes_text(self.profile.fixed)
            yield f"The artifact takes only {fixed}, so no other was tried."
        if set(self.profile.weights) <= set(self.profile.vacuous):
            yield "With vacuous weights a pass proves nothing. Real inputs may help: --example."
        for result in absent:
            yield f"Not tried: {result.runner}, since {result.findings[0].detail}."
        for runner in self.unfit:
            yield f"Not tried: {runner}, which needs a free batch axis that all inputs share."
        for each in (each for each in self.profile.inputs if each.kind == "bits"):
            yield f"'{each.name}' was fed only zeros and ones. For real values, give --example."
        for row in (row for row in exports if row.kept):
            yield f"Kept: {row.kept}"
        by_sizes = defaultdict(list)
        for row in (row for row in exports if row.safe):
            by_sizes["; ".join(map(sizes_text, row.result.passes))].append(row.result.runner)
        for sizes, runners in by_sizes.items():
            yield f"Safe to ship: {', '.join(runners)}"
            yield f"    tried at  {sizes}"
            yield from (
                line
                for row in exports
                if row.result.runner in runners
                for line in self._conditions(row)
            )
        unproven = [r.result.runner for r in exports if r.state == "inconclusive"]
        if unproven:
            hint = "" if self.profile.example_keys else " Real inputs may help: --example."
            yield f"Not proven:   {', '.join(unproven)}.{hint}"
        if not self.profile.reference and any(f.tie for r in self.results for f in r.findings):
            yield "The backends disagree. Name the one that you trained on with --reference."
        untried = ("unavailable", "inconclusive")
        unsafe = [r.result.runner for r in exports if not r.safe and r.state not in untried]
        if unsafe:
            yield f"Do not ship:  {', '.join(unsafe)}"
        yield self._last_line()

    def _conditions(self, row: RunnerResult) -> Iterator[str]:
        """What "safe" holds for: the call that made the file, and the way it was run."""
        lines = [*row.export_call, *filter(None, [path_named(row.result.path).runtime])]
        if (plain := row.plain_call) and plain.verdict != "pass":
            lines.append(f"Without these arguments: {failure_in_words(plain)}")
        if self.profile.inputs and self.profile.inputs[0].kind == "example" and not row.rows:
            lines.append("Only the example's first rows were compared, cut to those sizes.")
        if optional := [each.name for each in self.profile.inputs if each.optional]:
            lines.append(f"The file needs every input, {', '.join(optional)} too.")
        if lines:
            yield f"    {row.result.runner}"
            yield from (f"        {line}" for line in lines)

    def _last_line(self) -> str:
        """It counts every runner that failed, also those that leave the exit code at 0."""
        tried = [row for row in self.rows if row.state != "unavailable"]
        failed = [row for row in tried if row.result.failed]
        excused = [row for row in failed if not row.counts]
        accepted = sum(not row.result.is_new for row in excused)
        kinds = {"broken for every model": len(excused) - accepted, "accepted": accepted}
        notes = ", ".join(f"{number} {kind}" for kind, number in kinds.items() if number)
        line = f"{len(failed)} of {count(len(tried), 'runner')} failed"
        line += f" ({notes})." if notes else "."
        if self._ships:
            return line
        if self.tried_exports:
            line += " No export is safe."
        elif self.require:
            line += " No export was tried."
        return line + " --require asks for a safe one." * self.require


def labelled(name: str, text: str) -> str:
    return f"    {name:<10} {text}"


def some(names: Sequence[str], joint: str = ", ") -> str:
    more = len(names) - _MOST_NAMED
    return joint.join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def in_short(finding: Finding) -> str:
    if operator := missing_operator(finding.error):
        return f"the runtime lacks the operator {operator}, which the file needs"
    return finding.lacks or whole_reason(finding)


def failure_in_words(result: Result) -> str:
    if not result.findings:
        copies = f"it agrees with {result.copies}, which is wrong"
        return copies if result.copies else "its weights are vacuous, so a pass proves nothing"
    finding = result.findings[0]
    where = f"at {sizes_text(finding.sizes)}" if finding.sizes else f"in {finding.stage}"
    where = "on the example" if finding.check == "rows" else where
    where = f"on {finding.against}" if finding.check == "use" else where
    placed = f" {where}" if finding.sizes or finding.stage or not finding.has_repro else ""
    return f"{result.verdict}{placed}. {in_short(finding)}"


def rows_in_words(rows: Rows) -> str:
    median, high, higher, worst = (f"{error:.2g}" for error in rows.errors.values())
    text = f"median {median}, 95% {high}, 99% {higher}, worst {worst}"
    text += f" (rows {', '.join(map(str, rows.worst))})" * bool(rows.worst)
    if rows.agreement is not None:
        text += f"; top-1 agreement {rows.agreement:.1%}"
    if rows.accuracy is not None:
        text += f"; accuracy {rows.accuracy:.1%} for {rows.reference_accuracy:.1%}"
    return text


def inferred(name: str, profile: ModelProfile) -> list[str]:
    lines = [name]
    for each in profile.inputs:
        axes = ", ".join(map(str, each.axes))
        lines.append(
            labelled("input", f"{each.name} ({axes}) {each.dtype}: {input_values.in_words(each)}")
        )
    for dim in profile.dims:
        users = [each.name for each in profile.inputs if dim.name in each.axes]
        tied = f"; tied across {', '.join(users)}" if len(users) > 1 else ""
        sizes = [row[dim.name] for row in profile.sizes]
        words = (limits_in_words(dim), f"tried from {min(sizes)} to {max(sizes)}")
        lines.append(labelled(dim.name, "; ".join(filter(None, words)) + tied))
    lines.append(labelled("sizes", "; ".join(map(sizes_text, profile.sizes))))
    if profile.source.is_from_keras_2:
        lines.append(labelled("written by", f"Keras {profile.source.written_by}. {_FROM_KERAS_2}"))
    if profile.reference:
        lines.append(labelled("reference", f"{profile.reference}/eager is taken for the truth"))
    if profile.compression:
        lines.append(labelled("artifact", _COMPRESSIONS[profile.compression]))
    elif profile.precision != "float32":
        lines.append(
            labelled("precision", f"{profile.precision} in some layers, which sets the tolerance")
        )
    if profile.weights == ("seeded",):
        lines.append(labelled("weights", "seeded, since the model was never built; none is kept"))
    for weights, reason in profile.vacuous.items():
        then = "; checking with seeded weights too" if weights != profile.weights[-1] else ""
        lines.append(labelled("weights", f"vacuous: with its {weights} weights {reason}{then}"))
    return list(map(printable, lines))
