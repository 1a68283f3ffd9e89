"""The record: what each known cell did, in a folder with one file for each backend.

A file starts with a line that says how it was made, and the lines of its cases follow. Its last
line says that it is the last, so that a file which was cut short is refused.
"""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from .. import baseline
from ..cases.case_info import CaseInfo
from ..errors import UsageError
from . import released_records
from .fingerprint import digest
from .record_lines import CaseRecord, Versions, from_lines, to_lines

FORMAT = 4
_END = '{"end":true}'
BUILT_IN = baseline.RECORD


class Origin(msgspec.Struct, frozen=True):
    format: int
    seed: int = 0
    versions: Versions = {}  # Of the packages, for each cell whose line names no others.
    # Lines name these by their place, so a new release of a package changes only this list.
    others: list[Versions] = []


@dataclass
class BackendRecord:
    origin: Origin
    cases: dict[str, CaseRecord] = field(default_factory=dict)


class Record:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._backends: dict[str, BackendRecord | None] = {}

    @classmethod
    def beside(cls, ledger: Path) -> "Record":
        return cls(ledger.resolve().with_suffix(".record"))  # Beside the file, and not a link.

    @property
    def is_built_in(self) -> bool:
        return self.folder == BUILT_IN

    def file(self, backend: str) -> Path:
        return self.folder / f"{backend}.jsonl"

    def of(self, backend: str) -> BackendRecord | None:
        if backend not in self._backends:
            file = self.file(backend)
            self._backends[backend] = _read(file) if file.exists() else None
        return self._backends[backend]

    def write(self, backend: str, contents: BackendRecord) -> None:
        contents = _rebased(contents)
        cases = to_lines(contents.cases.values(), contents.origin.others)
        lines = [contents.origin, *cases, msgspec.Raw(_END)]
        partial = self.file(backend).with_suffix(".partial")
        try:
            self.folder.mkdir(exist_ok=True)
            partial.write_bytes(msgspec.json.Encoder(order="deterministic").encode_lines(lines))
            partial.replace(self.file(backend))
        except OSError as error:
            raise UsageError(
                f"Cannot write the record in {self.folder}: {error.strerror}."
                " Give --known a ledger in a folder that you can write to."
            ) from None
        self._backends[backend] = contents


def _rebased(contents: BackendRecord) -> BackendRecord:
    """The first line gets the versions that most cells have, so that few lines name their own."""
    origin = contents.origin
    cells = [(line, path) for line in contents.cases.values() for path in line.paths]
    stacks = [origin.versions | line.versions.get(path, {}) for line, path in cells]
    counts = Counter(tuple(sorted(stack.items())) for stack in stacks)
    ranked = [dict(stack) for stack in sorted(counts, key=lambda each: (-counts[each], each))]
    usual = ranked[0] if ranked else origin.versions
    for line in contents.cases.values():
        line.versions = {}
    for (line, path), stack in zip(cells, stacks, strict=True):
        if own := dict(stack.items() - usual.items()):
            line.versions[path] = own
    others = [own for stack in ranked if (own := dict(stack.items() - usual.items()))]
    return BackendRecord(Origin(FORMAT, origin.seed, usual, others), contents.cases)


def fit(case: CaseInfo) -> str:
    return digest(case.sizes, case.axes, case.dtypes, case.repeat)


def path_of(runner: str) -> str:
    return runner.partition("/")[2]


def _read(file: Path) -> BackendRecord:
    try:
        first, _, rest = file.read_text(encoding="utf-8-sig").partition("\n")
        origin = msgspec.json.decode(first, type=Origin)
        if not 1 <= origin.format <= FORMAT:
            raise UsageError(
                f"{file} has record format {origin.format}, and this release reads up to {FORMAT}."
                " Upgrade keras-conformance."
            )
        rest = rest.rstrip()
        if origin.format >= 3 and not rest.endswith(_END):
            raise msgspec.DecodeError("it is cut short")
        rest = rest.removesuffix(_END)
        if origin.format == FORMAT:
            cases = from_lines(rest, origin.others)
        else:
            cases = {each.case: each for each in released_records.cases(rest, origin.format)}
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise UsageError(
            f"The record {file} cannot be read ({error}). Restore it, or delete it and make it"
            " again with `known record`."
        ) from None
    return BackendRecord(origin, cases)
