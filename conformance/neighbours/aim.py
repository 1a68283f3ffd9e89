"""Orders a script's edits by how likely each is to tell the two sides of a change apart."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ..changes.watch import Watch
from .argument_edits import LARGEST
from .edits import Edit, edits_of
from .script import Script

_DEAR = 15  # From this cost on, an edit waits in a stream of its own.
_MOST_FILES = 30  # A wider change, as between two releases, is about everything.
# Factors on an edit's delay.
_NEAR = 0.3  # It names a word of the changed lines.
_OF_A_SETTING = 0.35  # There are few of these, and each alters every call.
_OF_A_TENSOR = 0.4  # Whatever the changed lines do, they are likely to get the tensors.
_ABOUT = 0.01  # It matters most to a changed file.


def may_hang(edit: Edit) -> bool:
    return str(LARGEST) in edit.label


class Aim:
    """It learns from every script of a search, so that they do not all begin with the same work."""

    def __init__(self, watch: Watch, backend: str) -> None:
        self._literals, self._backend = watch.literals, backend
        is_narrow = len(watch.files.split()) <= _MOST_FILES
        self._files, self._words = (watch.files, watch.words) if is_narrow else ("", frozenset())
        self._answered: Counter[str] = Counter()  # By kind of edit.
        self._astray: Counter[str] = Counter()  # By target: edits in a row that got nowhere.

    def edits(self, script: Script) -> list[Edit]:
        """The likeliest first, without those that may hang."""
        found = [e for e in edits_of(script, self._backend, self._literals) if not may_hang(e)]
        random.Random(script.id).shuffle(found)
        return sorted(found, key=lambda edit: self._delay(script, edit))

    def is_dear(self, edit: Edit) -> bool:
        return edit.cost >= _DEAR and not re.search(edit.about, self._files)

    def in_turn(self, script: Script, edits: Sequence[Edit]) -> Iterator[Edit]:
        """Each is chosen when it is asked for, by all that has been noted until then."""
        left = [(self._delay(script, e), _kind(script, e), e.target, e) for e in edits]

        def delay(index: int) -> float:
            own, kind, target, _ = left[index]
            return own * (1 + self._answered[kind]) * (1 + self._astray[target] / 2)

        while left:
            yield left.pop(min(range(len(left)), key=delay))[-1]

    def note(self, script: Script, edit: Edit, has_arrived: bool, has_answer: bool) -> None:
        """`has_arrived` says whether the edited script ran a changed function."""
        self._answered[_kind(script, edit)] += has_arrived and has_answer
        self._astray[edit.target] = 0 if has_arrived else self._astray[edit.target] + 1

    def _delay(self, script: Script, edit: Edit) -> float:
        if re.search(edit.about, self._files):
            return edit.cost * _ABOUT
        if not self._words.isdisjoint(re.findall(r"\w+", edit.label)):
            return edit.cost * _NEAR
        if edit.target == "with":
            return edit.cost * _OF_A_SETTING
        return edit.cost * (_OF_A_TENSOR if edit.target in (*script.arrays, "all") else 1)


def _kind(script: Script, edit: Edit) -> str:
    """Cases give their tensors other names, so a tensor goes by its place."""
    if edit.target in script.arrays:
        return f"{list(script.arrays).index(edit.target)}{edit.label.removeprefix(edit.target)}"
    return edit.label
