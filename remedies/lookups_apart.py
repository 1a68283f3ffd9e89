"""A file for the numeric part of a model that takes text, and its lookups in the record."""

from typing import Any

from conformance import Remedy, Subject
from conformance.remedy import Interface

from ._interface import Named, Ports
from ._lookups import numeric_part
from ._trace import ALL, TENSORFLOW


def interface(subject: Subject) -> Interface | None:
    if not (found := numeric_part(subject)):
        return None
    ports, (numeric, lookups) = Ports(subject), found

    def feed(inputs: Any) -> Named:
        named = ports.named(inputs)
        return named | {name: lookup.ids(named[name]) for name, lookup in lookups.items()}

    advice = (
        f"Feed {', '.join(lookups)} with ids, made from the text as the record's `lookups` say."
    )
    return Interface(numeric, feed, ports.packed, {"lookups": lookups}, advice)


REMEDY = Remedy(
    "lookups_apart",
    "its lookups of text left out of the file",
    cures=[],
    runners=[*ALL, *TENSORFLOW],
    cases=["preprocessing/text_vectorization"],
    interface=interface,
    asked_by="--lookups-apart",
    instead_of="lookups",
)
