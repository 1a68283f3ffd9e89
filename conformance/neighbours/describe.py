"""A neighbour in a few lines, for a terminal."""

from collections.abc import Sequence

from rich.text import Text

from ..report.terminal import printable
from . import source
from .script import Script

_MOST_LINES, _WIDEST = 8, 110


def labelled(label: str, head: str, rows: Sequence[tuple[str, str]]) -> Text:
    block = Text(label, "bold yellow" if label == "CHANGED" else "bold red")
    block.append(printable(head), "bold")
    for name, value in (row for row in rows if row[1]):
        block.append(f"\n     {name:<10} ", "dim").append(printable(value))
    return block


def call_rows(script: Script) -> list[tuple[str, str]]:
    def array(name: str) -> str:
        values = script.arrays[name].values
        return f"<{values.dtype.name} {values.shape}>"

    lines = "\n".join(source.lines(script, array, with_head=False)).splitlines()
    lines = [
        line.replace("keras.layers.", "layers.").replace("keras.ops.", "ops.") for line in lines
    ]
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES // 2], "...", *lines[1 - _MOST_LINES // 2 :]]
    lines = [line if len(line) <= _WIDEST else f"{line[:_WIDEST]}..." for line in lines]
    return [("" if index else "call", line) for index, line in enumerate(lines)]
