"""The record: what each known cell did, in a folder with one file for each backend.

A file starts with a line that says how it was made, and the lines of its cases follow.
"""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ..cases.case_info import CaseInfo
from ..errors import UsageError
from .fingerprint import digest
from .record_lines import CaseRecord, from_lines, to_lines

FORMAT = 2
BUILT_IN = Path(__file__).parent / "known" / "record"


class Origin(msgspec.Struct, frozen=True):
    format: int
    seed: int = 0
    versions: dict[str, str] = {}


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
        origin = msgspec.structs.replace(contents.origin, format=FORMAT)
        lines = [origin, *to_lines(contents.cases.values())]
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
        if not 1 <= origin.format <= FORMAT:
            raise UsageError(
                f"{file} has record format {origin.format}, and this release reads up to {FORMAT}."
                " Upgrade keras-conformance."
            )
        cases = {each.case: each for each in from_lines(rest, origin.format)}
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise UsageError(
            f"The record {file} cannot be read ({error}). Restore it, or delete it and make it"
            " again with `known record`."
        ) from None
    return BackendRecord(origin, cases)
