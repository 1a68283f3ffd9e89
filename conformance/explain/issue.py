"""`issue.md`: a report for a person to read, and to file."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ..cases.grid import Kind
from ..ledger.entries import Entry
from ..packages import repositories
from ..paths import path_named, reference_of
from ..records.verdicts import FORMULA, Finding, Result
from ..report.known_causes_page import fault_in_words, history, prose, upstream
from ..report.markdown_escape import code, fenced, text
from ..report.night_moved import Moved
from ..report.terminal import sizes_text
from .run_repro import ScriptResult
from .shrink import FailingCell

_SYMPTOMS = {
    "wrong_value": "returns wrong values",
    "wrong_shape": "returns the wrong shape",
    "wrong_dtype": "returns the wrong dtype",
    "wrong_inference": "declares a shape or dtype that it does not return",
    "frozen_dim": "rejects a legal size of a dynamic dimension",
    "error": "raises",
    "crash": "crashes",
    "timeout": "hangs",
}
_TRACEBACK_LINES = 30
# An array goes on in indented lines.
_PRINTED = re.compile(r"^(?:expected|actual):.*(?:\n+ +[\[\d-].*)*", re.MULTILINE)


def write(
    failing: FailingCell,
    script: str,
    ended: ScriptResult,
    entry: Entry | None,
    others: Sequence[Result],
    versions: Mapping[str, str],
    passes: Sequence[str],
    suspects: Sequence[str] = (),
    moved: Moved | None = None,
) -> str:
    result, finding = failing.cell.result, failing.finding
    title = prose(entry.title if entry else _title(failing, script))
    notes = [_for_the_filer(failing, entry, moved), *(_explained(entry) if entry else [])]
    if moved and moved.package:
        notes.append(f"**Regression:** {text(moved.for_the_tracker)}")
    if earlier := failing.needs:
        cells = ", ".join(f"{code(case)} on {code(runner)}" for case, runner in earlier)
        notes.append(
            f"**Needs an earlier model:** it fails only after {cells} has run in the same process."
            " The script runs that first."
        )
    expected = _expected(finding, result.backend)
    if finding.tie:
        expected += ". The backends disagree, and it is open which is right"
    where = (
        f"at {code(sizes_text(finding.sizes))}" if finding.sizes else f"at stage {finding.stage}"
    )
    # A runner that only copies a wrong reference is not one on which the case works.
    passing = sorted({each.runner for each in others if each.verdict == "pass" and not each.copies})
    failed = sorted({other.runner for other in others if other.failed})
    sections = [
        f"# {title}",
        *notes,
        f"**Expected:** {expected}.",
        f"**Actual:** {code(result.runner)} {_SYMPTOMS[finding.verdict]} {where}:"
        f" {code(finding.detail)}",
        "## Script",
        fenced(script, "python"),
        "## Output",
        fenced(_trimmed(ended.output), "text"),
        "## Where it shows",
        *([where_it_passes(passes)] if passes else []),
        "The script was cut down from a larger test, which ran on each backend/path below.",
        f"- Passes: {', '.join(map(code, passing)) or 'none that was tried'}\n"
        f"- Fails: {', '.join(map(code, failed))}",
        *_where_to_look(() if entry and entry.place else suspects),
        "## Versions",
        fenced("\n".join(f"{name} {version}" for name, version in versions.items()), "text"),
    ]
    return "\n\n".join(sections) + "\n"


def _title(failing: FailingCell, script: str) -> str:
    """Names the layers, the arguments that shrinking has left, and the symptom."""
    result, is_routine = failing.cell.result, failing.cell.case.kind is Kind.ROUTINE
    building = "" if is_routine else script.partition("keras.Model(")[0]
    calls = re.findall(r"\b(?:layers|ops)\.([\w.]+)\((.*)", building)
    names = list(dict.fromkeys(name for name, _ in calls))[:3] or result.layers[:3]
    given = re.findall(r'\w+=(?:[\w.-]+|"\w*"|\([\d, -]*\))', " ".join(rest for _, rest in calls))
    subject = ", ".join(f"`{name}`" for name in names) or f"`{failing.cell.case.grid}`"
    trigger = f" with `{', '.join(list(dict.fromkeys(given))[:4])}`" if given else ""
    return f"{subject}{trigger} {_SYMPTOMS[failing.finding.verdict]} on {result.runner}"


def _for_the_filer(failing: FailingCell, entry: Entry | None, moved: Moved | None) -> str:
    """A comment, which the tracker does not show."""
    project = entry.project if entry else (moved and moved.package) or _project(failing)
    tracker = (
        f"https://github.com/{_trackers()[project]}/issues"
        if project in _trackers()
        else text(project)
    )
    known = "That is a guess, from where it fails."
    if moved and moved.package:
        known = "It came with a release of that package. The fix may belong to its caller."
    if entry:
        known = f"Known cause: {entry.id} ({entry.status}; {re.sub('[<>]', '', upstream(entry))})."
    return f"<!-- Tracker: {tracker}\n{known} -->"


def _explained(entry: Entry) -> Iterator[str]:
    if why := fault_in_words(entry):
        yield f"**Cause:** {why}"
    if entry.since:
        yield f"**Releases:** {text(history(entry))}."
    if entry.upstream:
        yield f"**Related:** {upstream(entry)}"


def _expected(finding: Finding, backend: str) -> str:
    if not finding.against:
        return "it runs"
    if finding.check == "property":
        return f"{text(finding.against)} holds"
    if finding.references == (str(reference_of(backend)),):
        return "the same as a plain call of the model"
    if finding.references == (FORMULA,):
        return "the result of the same computation, written out in NumPy"
    return f"the same as {text(finding.against)}"


def where_it_passes(places: Sequence[str]) -> str:
    if not places:
        return "The script was not seen to pass: no backend or release without the fault was found."
    return f"The script passes {', and '.join(places)}."


def _where_to_look(suspects: Sequence[str]) -> list[str]:
    lead = (
        "The failing cells run these functions, and few passing cells do. The likeliest is first:"
    )
    places = "\n".join(f"- {code(place)}" for place in suspects)
    return ["## Where to look", lead, places] if suspects else []


def _project(failing: FailingCell) -> str:
    finding, runner = failing.finding, failing.cell.runner
    path = path_named(runner.path)
    if path.file.endswith(".onnx") and finding.stage == "load":  # The converter wrote a bad file.
        return [*path.requires.get(runner.backend, ()), runner.backend][0]
    # Keras is first in line whenever its own code led to the error.
    packages = [line.partition("/")[0] for line in finding.traceback.splitlines()]
    in_layer = "keras/src/layers" in finding.traceback
    return "keras" if in_layer else next((p for p in packages[::-1] if p in _trackers()), "keras")


def _trackers() -> dict[str, str]:
    """By the name of a package, and by that of its project, as in `litert`."""
    named = {
        name: at
        for name, at in repositories().items()
        if at and name not in ("numpy", "scipy", "onnx")
    }
    return {at.partition("/")[2].lower(): at for at in named.values()} | named


def _trimmed(output: str) -> str:
    """What the script printed, and the end of its traceback, without the frameworks' chatter."""
    head, start, trace = output.partition("Traceback (most recent call last):")
    printed = _PRINTED.findall(head)
    lines = [line[:200] for line in (start + trace).splitlines() if line.strip(" ^~")]
    if len(lines) > _TRACEBACK_LINES:
        lines = [*lines[:3], "  ...", *lines[4 - _TRACEBACK_LINES :]]
    return "\n".join([*printed, *(lines or head.splitlines()[-3:])])
