"""`issue.md`: a report for a person to read, and to file."""

import re
from collections.abc import Mapping, Sequence

from ..cases.grid import Kind
from ..judge.ledger import Entry
from ..paths import path_named
from ..records.verdicts import Result
from ..report.known_causes_page import fault_in_words, prose, upstream
from ..report.markdown_escape import code, fenced, text
from ..report.terminal import sizes_text
from .run_repro import ScriptResult
from .shrink import FailingCell

_TRACKERS = {
    "keras": "keras-team/keras",
    "torch": "pytorch/pytorch",
    "jax": "jax-ml/jax",
    "tensorflow": "tensorflow/tensorflow",
    "tf2onnx": "onnx/tensorflow-onnx",
    "jax2onnx": "enpasos/jax2onnx",
    "openvino": "openvinotoolkit/openvino",
    "keras-openvino": "keras-team/keras-openvino",
    "litert": "google-ai-edge/LiteRT",
    "onnxscript": "microsoft/onnxscript",
    "onnxruntime": "microsoft/onnxruntime",
}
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


def write(
    failing: FailingCell,
    script: str,
    ended: ScriptResult,
    entry: Entry | None,
    others: Sequence[Result],
    versions: Mapping[str, str],
    passes: Sequence[str],
    suspects: Sequence[str] = (),
) -> str:
    result, finding = failing.cell.result, failing.finding
    built = re.findall(r"\b(?:layers|ops)\.([\w.]+)\(", script.partition("keras.Model(")[0])
    built = [] if failing.cell.case.kind is Kind.ROUTINE else built
    layers = ", ".join(list(dict.fromkeys(built))[:3] or result.layers[:3])
    title = text(f"{layers or 'A model'} {_SYMPTOMS[finding.verdict]} on {result.runner}")
    project = entry.project if entry else _project(failing)
    tracker = (
        f"https://github.com/{_TRACKERS[project]}/issues" if project in _TRACKERS else text(project)
    )
    notes = [f"**Tracker:** {tracker}" + ("" if entry else " (a guess, from where it fails)")]
    if entry:
        title = prose(entry.title)
        notes.append(f"**Known cause:** {code(entry.id)} ({entry.status}; {upstream(entry)})")
        notes += [f"**Where:** {why}"] if (why := fault_in_words(entry)) else []
    if earlier := failing.needs:
        cells = ", ".join(f"{code(case)} on {code(runner)}" for case, runner in earlier)
        notes.append(
            f"**Needs an earlier model:** it fails only after {cells} has run in the same process."
            " The script runs that first."
        )
    expected = f"the same as {text(finding.against)}" if finding.against else "it runs"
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
        f"**Actual:** {where}: {code(finding.detail)}",
        "## Script",
        fenced(script, "python"),
        "## Output",
        fenced(_trimmed(ended.output), "text"),
        "## Where it shows",
        where_it_passes(passes),
        f"For the case {code(others[0].case)}, before it was shrunk:",
        f"- Passes: {', '.join(map(code, passing)) or 'none that was tried'}\n"
        f"- Fails: {', '.join(map(code, failed))}",
        *_where_to_look(() if entry and entry.place else suspects),
        "## Versions",
        fenced("\n".join(f"{name} {version}" for name, version in versions.items()), "text"),
    ]
    return "\n\n".join(sections) + "\n"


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
    return "keras" if in_layer else next((p for p in packages[::-1] if p in _TRACKERS), "keras")


def _trimmed(output: str) -> str:
    """What the script printed, and the end of its traceback, without the frameworks' chatter."""
    head, start, trace = output.partition("Traceback (most recent call last):")
    printed = [line for line in head.splitlines() if line.startswith(("expected:", "actual:"))]
    lines = [line[:200] for line in (start + trace).splitlines() if line.strip(" ^~")]
    if len(lines) > _TRACEBACK_LINES:
        lines = [*lines[:3], "  ...", *lines[4 - _TRACEBACK_LINES :]]
    return "\n".join([*printed, *(lines or head.splitlines()[-3:])])
