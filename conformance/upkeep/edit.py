"""Edits ledger files in place."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit

from ..errors import storage_errors
from ..ledger.entries import Entry
from ..ledger.files import load, read_text
from ..scratch import Scratch


def homes(files: Sequence[Path]) -> dict[str, Path]:
    """The file that holds each entry."""
    return {entry.id: file.resolve() for file in files for entry in load([file]).entries}


def update(file: Path, entry: Entry, fields: Sequence[str]) -> None:
    """Writes those fields of an entry, and keeps the file's comments and layout."""
    document: Any = tomlkit.parse(text := read_text(file))
    table = next(each for each in document["cause"] if each["id"] == entry.id)
    for name in (name for name in fields if getattr(entry, name) is not None):
        if isinstance(value := getattr(entry, name), dict):
            table.setdefault(name, tomlkit.inline_table()).update(value)
        else:
            table[name] = value
    if (edited := document.as_string()) != text:
        with storage_errors(file), Scratch(file.parent) as aside:
            (new := aside.path / file.name).write_text(edited, encoding="utf-8")
            shutil.copymode(file, new)
            new.replace(file)
