"""Accepting a change: the `[[accept]]` table of a ledger, and the lines that the gate offers."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence

from ..cases.ids import grid_name, matches
from ..changes.keras_source import Edit
from ..ledger.entries import Ledger
from ..ledger.files import FORMAT, Accept
from ..records.verdicts import Result

_MOST_OF_A_FAMILY = 3


class Acceptance:
    """A table names one change by its digest, so it excuses nothing after that is merged."""

    def __init__(self, ledger: Ledger, tables: Sequence[Accept], edits: Sequence[Edit]) -> None:
        self.digest = _digest(edits)
        self._own = [entry for entry in ledger.entries if entry.id in ledger.own]
        self.tables = [each for each in tables if each.change == self.digest]

    def takes(self, case: str) -> bool:
        patterns = (pattern for table in self.tables for pattern in table.cases)
        return any(matches(pattern, grid_name(case)) for pattern in patterns)

    def explains(self, result: Result) -> bool:
        """An entry of the user's own ledger says that the cell is meant to fail in this way."""
        own = {entry.id for entry in self._own}
        return bool(result.failures) and all(each.known in own for each in result.failures)

    def lines(self, cases: Iterable[str]) -> list[str]:
        grids = set(map(grid_name, cases))
        families = Counter(grid.rpartition("/")[0] for grid in grids)
        large = {family for family, count in families.items() if count > _MOST_OF_A_FAMILY}
        named = [f"{family}/*" for family in large]
        named += [grid for grid in grids if grid.rpartition("/")[0] not in large]
        return [
            f"format = {FORMAT}  # Once, at the top of the file.",
            "[[accept]]",
            f'change = "{self.digest}"',
            f"cases = {json.dumps(sorted(named), ensure_ascii=False)}",
            'why = "Say why this is meant."',
        ]


def _digest(edits: Sequence[Edit]) -> str:
    """Of the changed statements alone, so that a rebase or a new comment keeps it."""
    parts = []
    for edit in edits:
        sides = [
            [
                text.strip()
                for unit, changed in side
                for line, _, text in unit.statements
                if line in changed
            ]
            for side in (edit.before, edit.after)
        ]
        parts.append(repr((edit.unit.name, sides if edit.unit.function else edit.unit.text)))
    return hashlib.blake2b("\n".join(sorted(parts)).encode(), digest_size=6).hexdigest()
