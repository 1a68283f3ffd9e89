"""Reads and checks ledger files."""

import codecs
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from .. import baseline
from ..cases.ids import grid_name
from ..errors import UsageError, suggest
from ..packages import repositories
from ..paths import Runner
from ..records.verdicts import SILENT, WORST_FIRST
from . import record
from . import when as ledger_when
from .entries import Cover, Entry, Ledger, Refusal

FORMAT = 1
BUILT_IN = sorted(baseline.CAUSES.glob("*.toml"))


class Accept(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What one change to Keras does to these grids is meant. Only `run --changed` reads it."""

    change: str
    cases: list[str]
    why: str = ""


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: int
    cause: list[Entry] = []
    refusal: list[Refusal] = []
    accept: list[Accept] = []


def load(files: Sequence[Path]) -> Ledger:
    entries: dict[str, Entry] = {}
    refusals, own = [], set()
    for file in dict.fromkeys(files):
        text = read_text(file)
        contents = _decode(file, text)
        for index, refusal in enumerate(contents.refusal):
            if not refusal.error.strip("* "):
                raise UsageError(
                    f"{file}:{_line(text, 'refusal', index)}: a refusal needs the text of its"
                    " `error`, or every error would count as one."
                )
        refusals += contents.refusal
        for index, entry in enumerate(contents.cause):
            problem = "another cause has this id" if entry.id in entries else _problem(entry)
            if problem:
                raise UsageError(f"{file}:{_line(text, 'cause', index)}: '{entry.id}': {problem}")
            entries[entry.id] = entry
        own |= {entry.id for entry in contents.cause if file not in BUILT_IN}
    records = [record.Record.beside(file) for file in dict.fromkeys(files) if file not in BUILT_IN]
    records += [record.Record(record.BUILT_IN)] if BUILT_IN[0] in files else []
    return Ledger(list(entries.values()), refusals, tuple(records), frozenset(own))


def accepted(files: Sequence[Path]) -> list[Accept]:
    return [table for file in files for table in _decode(file, read_text(file)).accept]


def read_text(file: Path) -> str:
    try:
        data = file.read_bytes()
        # PowerShell's `>` writes UTF-16.
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return (
            data.decode("utf-16" if wide else "utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
        )
    except OSError as error:
        raise UsageError(f"Cannot read the ledger {file}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise UsageError(f"{file}:{line}: this is not UTF-8. Save the ledger as UTF-8.") from None


def _decode(file: Path, text: str) -> _File:
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"line (\d+)", str(error))
        number = line[1] if line else len(text.splitlines())
        raise UsageError(f"{file}:{number}: this is not valid TOML: {error}") from None
    if not isinstance(table.get("format"), int):
        raise UsageError(f"{file}:1: a ledger starts with the line `format = {FORMAT}`.")
    if table["format"] != FORMAT:
        raise UsageError(
            f"{file}:1: format is {table['format']!r}, and this release reads {FORMAT}."
            " Upgrade keras-conformance."
        )
    try:
        return msgspec.convert(table, _File)
    except msgspec.ValidationError as error:
        message, _, place = str(error).partition(" - at ")
        table_at = re.search(r"\$\.(\w+)\[(\d+)\]", place)
        number = _line(text, table_at[1], int(table_at[2])) if table_at else 1
        raise UsageError(f"{file}:{number}: {message}{_hint(message, place)}") from None


def _hint(message: str, place: str) -> str:
    where = f" in {place.replace('$.', '')}." if place else "."
    if unknown := re.search(r"unknown field `(.*)`", message):
        tables = {"covers": Cover, "cause": Entry, "refusal": Refusal, "accept": Accept, "": _File}
        kind: Any = next(kind for name, kind in tables.items() if name in place)
        return where + suggest(unknown[1], kind.__struct_fields__)
    if place.endswith("verdict`"):
        return where + suggest(message.rpartition(" ")[2].strip("'"), WORST_FIRST[:8])
    return where


def _line(text: str, table: str, index: int) -> int:
    starts = [m.start() for m in re.finditer(rf"^[ \t]*\[\[\s*{table}\s*\]\]", text, re.MULTILINE)]
    return text.count("\n", 0, starts[index]) + 1 if index < len(starts) else 1


def _problem(entry: Entry) -> str | None:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", entry.id):
        return "an id is letters, digits, dots, dashes and underscores"
    if not entry.covers:
        return "add at least one [[cause.covers]]"
    try:
        Runner.parse(entry.runner)
    except UsageError as error:
        return str(error)
    for package, allowed in entry.versions.items():
        if package not in repositories():
            return f"runs record no version of '{package}'.{suggest(package, repositories())}"
        try:
            SpecifierSet(allowed)
        except InvalidSpecifier:
            return f"'{allowed}' is not a version range, such as '>=3.14,<3.16'"
    return next(filter(None, map(_cover_problem, entry.covers)), None)


def _cover_problem(cover: Cover) -> str | None:
    if not cover.cases or not cover.runners:
        return "cases and runners each need at least one pattern"
    if cover.when is not None:
        try:
            ledger_when.parse(cover.when)
        except SyntaxError as error:
            return f"`when` is not a valid expression: {error.msg}"
    if cover.verdict in ("error", "frozen_dim") and not (cover.error or "").strip("* "):
        return f"covering `{cover.verdict}` needs an `error` pattern, or it would hide other errors"
    if cover.verdict in SILENT and any(not grid_name(p).strip("*/") for p in cover.cases):
        return "a silent wrong result cannot be covered for a whole path: name the cases"
    return None
