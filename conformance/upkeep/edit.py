"""Edits ledger files in place."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit

from .. import baseline
from ..errors import UsageError, storage_errors
from ..ledger.entries import Entry
from ..ledger.files import load, read_text
from ..scratch import Scratch

_FIELDS = ("example", "runner", "passed_in", "commit")


def check_writable(path: Path) -> None:
    """An upgrade would undo a change to a wheel's data, which other projects may share."""
    if not baseline.IS_CHECKOUT and path.resolve().is_relative_to(baseline.FOLDER.resolve()):
        raise UsageError(
            "The built-in ledger and record are part of the installed package. Give --known a"
            " ledger of your own, or work in a clone that is installed with `pip install -e .`"
        )


def homes(files: Sequence[Path]) -> dict[str, Path]:
    """The file that holds each entry."""
    return {entry.id: file.resolve() for file in files for entry in load([file]).entries}


def with_entries(file: Path, entries: Sequence[Entry]) -> str:
    """The file's text with these entries' releases and examples. Comments and layout stay."""
    document: Any = tomlkit.parse(read_text(file))
    tables = {table["id"]: table for table in document["cause"]}
    for entry in entries:
        table = tables[entry.id]
        for name in (
            name for name in _FIELDS if getattr(entry, name) not in (None, table.get(name))
        ):
            table[name] = getattr(entry, name)
        if entry.versions != table.get("versions", {}):
            bounds = ", ".join(f'{name} = "{allowed}"' for name, allowed in entry.versions.items())
            table["versions"] = tomlkit.value(f"{{ {bounds} }}")
    return str(document.as_string())


def write(file: Path, text: str) -> None:
    if text != read_text(file):
        with storage_errors(file), Scratch(file.parent) as aside:
            (new := aside.path / file.name).write_text(text, encoding="utf-8")
            shutil.copymode(file, new)
            new.replace(file)
