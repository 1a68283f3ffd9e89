"""Cells that make a night or a merge red, under the reason why they do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..records.verdicts import Result
from .terminal import count, printable

UNPROVEN = "not judged, and --require was given"
_MOST_NAMED = 30


@dataclass(frozen=True)
class Alarm:
    reason: str
    cells: Sequence[Result]

    def lines(self) -> Iterator[str]:
        yield f"RED  {count(len(self.cells), 'cell')}: {self.reason}"
        for result in self.cells[:_MOST_NAMED]:
            yield printable(f"     {result.runner}  {result.case}  ({result.verdict})")
        if len(self.cells) > _MOST_NAMED:
            yield f"     and {len(self.cells) - _MOST_NAMED} more"
