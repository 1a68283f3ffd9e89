"""What a renewal has found, as a report, and the files that it writes."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .. import baseline
from ..cases.ids import grid_name
from ..ledger.entries import Entry, Ledger
from ..ledger.record import BackendRecord, Record
from ..records.run_folder import Store
from ..report.known_causes_page import history, known_causes_page, prose
from ..report.markdown_escape import code, text
from ..report.terminal import count
from . import edit, pins
from . import record as record_update
from .differences import Note

_CELLS_SHOWN = 5


@dataclass
class Renewal:
    then: Mapping[str, str]
    now: Mapping[str, str]
    for_a_person: list[Note] = field(default_factory=list)
    accepted: list[Note] = field(default_factory=list)
    worth_knowing: list[Note] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)  # Those that change.
    cells: Counter[str] = field(default_factory=Counter)  # How many change in the record, and how.
    written: list[Path] = field(default_factory=list)


def write(
    renewal: Renewal,
    stores: Sequence[Store],
    ledger: Ledger,
    homes: Mapping[str, Path],
    grids: set[str] | None,
) -> None:
    """Works out every file before it writes the first. `grids` are all that exist, if known."""
    record, edited = ledger.records[0], {entry.id: entry for entry in renewal.entries}
    ledger = replace(ledger, entries=[edited.get(entry.id, entry) for entry in ledger.entries])
    contents, _ = record_update.updated(record, stores, ledger, record_update.Earlier.KEPT_IF_TRUE)
    texts = {
        file: edit.with_entries(file, [e for e in renewal.entries if homes[e.id] == file])
        for file in {homes[name] for name in edited}
    }
    if record.is_built_in:
        texts |= _of_the_clone(stores, ledger, {**renewal.then, **renewal.now})
    for backend, each in contents.items():
        if grids is not None:
            each.cases = {n: line for n, line in each.cases.items() if grid_name(n) in grids}
        renewal.cells += _changes(Record(record.folder).of(backend), each)
    before = {file: _bytes(file) for file in [*texts, *map(record.file, contents)]}
    for backend, each in contents.items():
        record.write(backend, each)
    for file, new in texts.items():
        edit.write(file, new)
    renewal.written = sorted(file for file, old in before.items() if _bytes(file) != old)


def _bytes(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None


def _of_the_clone(
    stores: Sequence[Store], ledger: Ledger, versions: Mapping[str, str]
) -> dict[Path, str]:
    root, page = baseline.FOLDER.parent, known_causes_page(ledger)
    pinned, readme = ((root / n).read_text("utf-8") for n in ("constraints.txt", "README.md"))
    bugs, silent = re.findall(r"Bugs: (\d+), of which (\d+)", page)[0]
    counts = f"[{bugs} bugs](docs/known-causes.md), and {silent}"
    return {
        baseline.VERSIONS: json.dumps(versions, indent=2, sort_keys=True) + "\n",
        root / "constraints.txt": pins.constraints(pinned, [store.header for store in stores]),
        root / "docs" / "known-causes.md": page,
        root / "README.md": re.sub(
            r"\[\d+ bugs\]\(docs/known-causes.md\), and \d+", counts, readme
        ),
    }


def _changes(before: BackendRecord | None, after: BackendRecord) -> Counter[str]:
    then, now = (
        {
            (line.case, path): [mark for mark in marks if mark.verdict != "pass"]
            for line in (each.cases.values() if each else ())
            for path, marks in line.marks.items()
        }
        for each in (before, after)
    )
    pairs = [(then.get(cell), now.get(cell)) for cell in then | now]
    return Counter(
        "no longer failing" if not new else "failing in another way" if old else "newly failing"
        for old, new in pairs
        if (old or new) and old != new
    )


def report(renewal: Renewal) -> str:
    then, now = renewal.then, renewal.now
    moves = [f"{n} {then[n]} to {now[n]}" for n in sorted(now) if then.get(n, now[n]) != now[n]]
    outcome = "Nothing changes."
    if renewal.for_a_person:
        outcome = "It needs a person, so no file was changed."
    elif renewal.written:
        outcome = f"Wrote {', '.join(code(file.name) for file in renewal.written)}."
    cells = [f"- {count(number, 'cell')} {how}" for how, number in sorted(renewal.cells.items())]
    sections = {
        "For a person": [*map(_item, renewal.for_a_person)],
        "Accepted": [*map(_item, renewal.accepted)],
        "Closed entries": [*_entries(renewal, closed=True)],
        "Entries that get another example": [*_entries(renewal, closed=False)],
        "In the record": cells,
        "Worth knowing": [*map(_item, renewal.worth_knowing)],
    }
    blocks = ["# Renewal", f"Moved: {text(', '.join(moves)) or 'no package'}. {outcome}"]
    blocks += [f"## {title}\n\n" + "\n".join(items) for title, items in sections.items() if items]
    return "\n\n".join(blocks) + "\n"


def _entries(renewal: Renewal, *, closed: bool) -> Iterator[str]:
    for entry in sorted(renewal.entries, key=lambda entry: entry.id):
        if bool(entry.fixed_in) == closed:
            said = (
                text(history(entry)) if closed else f"{code(entry.example)} on {code(entry.runner)}"
            )
            yield f"- {code(entry.id)}: {said}"


def _item(note: Note) -> str:
    name = f"{code(note.name)}: " if note.name else ""
    cells = [f"  - {code(runner)} {code(case)}" for case, runner in note.cells[:_CELLS_SHOWN]]
    if more := len(note.cells) - len(cells):
        cells.append(f"  - and {more} more")
    return "\n".join([f"- {name}{prose(note.words)}", *cells])
