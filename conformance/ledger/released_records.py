"""Reads the records of formats 1 to 3, which users have stored."""

from collections.abc import Iterator

import msgspec

from .fingerprint import Mark
from .record_lines import CaseRecord, Versions

_Shared = list[tuple[list[str], list[Mark]]]


class _Line(msgspec.Struct, array_like=True):
    """In formats 2 and 3, a line with a grid's name is followed by one of these for each case."""

    after_grid: str  # The rest of the case's id.
    fit: str
    passes: list[str] = []
    marks: _Shared = []
    absent: _Shared = []
    versions: dict[str, Versions] = {}


def cases(text: str, version: int) -> Iterator[CaseRecord]:
    if version == 1:
        yield from msgspec.json.Decoder(CaseRecord).decode_lines(text)
        return
    grid = None
    for line in msgspec.json.Decoder(str | _Line).decode_lines(text):
        if isinstance(line, str):
            grid = line
        elif grid is None:
            raise msgspec.DecodeError("a case stands before the name of any grid")
        else:
            marks, absent = _by_path(line.marks), _by_path(line.absent)
            name = grid + line.after_grid
            yield CaseRecord(name, line.fit, line.passes, marks, absent, line.versions)


def _by_path(shared: _Shared) -> dict[str, list[Mark]]:
    return {path: marks for paths, marks in shared for path in paths}
