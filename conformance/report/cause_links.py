"""Names for causes that stay the same from night to night, so that links to them last."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..judge.causes import Cause, key
from ..ledger.entries import Entry
from ..records.verdicts import Finding, Result


def link_name(result: Result, finding: Finding) -> str:
    """The ledger's id, or else a digest of the symptom."""
    if finding.known:
        return finding.known
    return hashlib.blake2b(repr(key(result, finding)).encode(), digest_size=5).hexdigest()


def numbers_by_name(causes: Sequence[Cause], entries: Mapping[str, Entry]) -> dict[str, int]:
    """Also by the names that a cause had before it was in the ledger, or under its former ids."""
    current, former = {}, {}
    for number, cause in enumerate(causes):
        for result, finding in cause.members:
            current[link_name(result, finding)] = number
            if finding.known:
                former[link_name(result, replace(finding, known=None))] = number
        _, example = cause.example
        if entry := entries.get(example.known or example.was_known or ""):
            former |= dict.fromkeys([entry.id, *entry.formerly], number)
    return former | current
