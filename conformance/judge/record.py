"""The record: what each known cell did, in a folder with one file for each backend.

A file starts with a line that says how it was made, and has one more line for each case.
"""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ..cases.case_info import CaseInfo
from ..errors import UsageError
from .fingerprint import Mark, digest

FORMAT = 1
BUILT_IN = Path(__file__).parent / "known" / "record"


class Origin(msgspec.Struct, frozen=True):
    format: int
    seed: int = 0
    versions: dict[str, str] = {}


class CaseRecord(msgspec.Struct, omit_defaults=True):
    """One backend's cells of one case. Each is named by its path, with any options."""

    case: str
    fit: str  # Of the case's sizes and inputs, to notice that it has been edited.
    passes: list[str] = []
    marks: dict[str, list[Mark]] = {}
    # What a cell says in an environment that lacks a package. It may be judged in another.
    absent: dict[str, list[Mark]] = {}

    def was_judged(self, path: str) -> bool:
        return path in self.passes or path in self.marks

    @property
    def is_in_doubt(self) -> bool:
        verdicts = {mark.verdict for marks in self.marks.values() for mark in marks}
        return bool(self.absent) or "inconclusive" in verdicts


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
        return cls(ledger.with_suffix(".record"))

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
        lines = [contents.origin, *(contents.cases[name] for name in sorted(contents.cases))]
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


def fit(case: CaseInfo) -> str:
    return digest(case.sizes, case.axes, case.dtypes, case.repeat)


def path_of(runner: str) -> str:
    return runner.partition("/")[2]


def _read(file: Path) -> BackendRecord:
    try:
        first, _, rest = file.read_text(encoding="utf-8-sig").partition("\n")
        origin = msgspec.json.decode(first, type=Origin)
        if origin.format != FORMAT:
            raise UsageError(
                f"{file} has record format {origin.format}, and this release reads {FORMAT}."
                " Upgrade keras-conformance."
            )
        cases = msgspec.json.Decoder(CaseRecord).decode_lines(rest)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise UsageError(
            f"The record {file} cannot be read ({error}). Restore it, or delete it and make it"
            " again with `known record`."
        ) from None
    return BackendRecord(origin, {each.case: each for each in cases})
