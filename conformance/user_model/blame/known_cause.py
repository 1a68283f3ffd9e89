"""Which known cause a layer of a user's model has run into."""

from dataclasses import replace

from ...cases.case_files import grid_of_layer
from ...cases.case_info import CaseInfo
from ...cases.tensors import BATCH
from ...errors import UsageError
from ...ledger.entries import Entry, Ledger
from ...records.verdicts import Finding
from .search import Culprit


def known_cause(ledger: Ledger, culprit: Culprit) -> str | None:
    """Ledger entries name built-in cases, so the layer is looked up as the case of its class."""
    case = culprit.case
    named = {axis for axes in case.axes for axis in axes if isinstance(axis, str)}
    variant = ["static"] if not named else ["batch_only"] if named == {BATCH} else []
    for call in culprit.subgraph.calls:
        config = call.config["config"]
        marks = [*variant, *(["masked"] if call.masks else [])]
        marks += ["channels_first"] if config.get("data_format") == "channels_first" else []
        name = grid_of_layer(call.kind) or case.id
        like = replace(case, id=name, args=config, variant=tuple(marks))
        if entry := entry_for(ledger, like, culprit.result.runner, culprit.finding):
            return titled(entry)
    # As the entry of `gelu` fits a `Dense` that uses it.
    runner, finding = culprit.result.runner, culprit.finding
    entry = ledger.with_same_words(runner, finding) if finding.verdict == "error" else None
    return f"not known; another layer has the same error: {titled(entry)}" if entry else None


def titled(entry: Entry | None) -> str | None:
    return f"{entry.title} [{entry.id}]" if entry else None


def entry_for(ledger: Ledger, case: CaseInfo, runner: str, finding: Finding) -> Entry | None:
    for entry in ledger.entries:
        try:
            if any(cover.covers(case, runner, finding) for cover in entry.covers):
                return entry
        except UsageError:  # Its `when` reads an argument that this layer's config lacks.
            continue
    return None
