"""What the ledger already says about the layers of a generated model."""

from collections.abc import Sequence
from dataclasses import replace

from ..cases.case_info import CaseInfo
from ..ledger import missing
from ..ledger.entries import Cover, Ledger, names_case
from ..paths import reference_of
from ..records.verdicts import Finding


def is_foretold(ledger: Ledger, links: Sequence[CaseInfo], runner: str) -> bool:
    """Whether the ledger says that one of the layers fails here, and names no error for it.

    Such a cell is not run, since a new failure could not be told from the known one.
    """
    backend = runner.partition("/")[0]
    # In a model, whatever comes next consumes a layer's mask.
    consumed = [replace(link, variant=("mask_consumed",)) for link in links if link.variant]
    cells = [
        (link, name)
        for link in [*links, *consumed]
        for name in (runner, str(reference_of(backend)))
    ]
    # A later layer is built for the shape that an earlier one infers, so it fails on every path.
    cells += [(link, f"{backend}/shapes") for link in links[:-1]]
    return any(
        cover.selects(link, name, sizes)
        for cover in _covers(ledger)
        if cover.stage is None or cover.error is None
        for link, name in cells
        for sizes in link.sizes
    )


def is_explained(ledger: Ledger, links: Sequence[CaseInfo], runner: str, finding: Finding) -> bool:
    """Whether one of its layers is known to give this error, at whatever arguments and sizes."""
    refusing = Ledger(refusals=[*ledger.refusals, *missing.built_in()])
    if finding.error and any(refusing.refusal(link, runner, finding.error) for link in links):
        return True
    return any(
        cover.error is not None
        and cover.has_symptom(finding.follows or runner, finding)
        and any(names_case(pattern, link) for pattern in cover.cases for link in links)
        for cover in _covers(ledger)
    )


def _covers(ledger: Ledger) -> list[Cover]:
    return [cover for entry in ledger.entries for cover in entry.covers]
