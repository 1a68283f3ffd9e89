"""How an output differs from what was expected of it, in numbers.

`place` is where the output stands in the model's structure, as in `[0]['boxes']`. Where a check is
about what Keras or an artifact declares, `expected` is the declaration.
"""

import msgspec


class WrongValues(msgspec.Struct, frozen=True, tag="values"):
    place: str
    wrong: int  # How many of the `total` elements.
    total: int
    actual: str  # The worst element, written out, since it may be NaN or a word.
    expected: str
    error: float | None = None  # Of the worst element, if the two are finite floats.
    tolerance: float | None = None


class WrongShape(msgspec.Struct, frozen=True, tag="shape"):
    place: str
    actual: tuple[int, ...]
    expected: tuple[int | None, ...] | None  # `None` where not even a rank is declared.


class WrongDtype(msgspec.Struct, frozen=True, tag="dtype"):
    place: str
    actual: str
    expected: str


class WrongStructure(msgspec.Struct, frozen=True, tag="structure"):
    actual: tuple[str, ...]  # The place of each output.
    expected: tuple[str, ...]


class Undeclared(msgspec.Struct, frozen=True, tag="undeclared"):
    """An artifact leaves out the rank or the type of a tensor inside its graph."""

    what: str  # In its runner's words.


Difference = WrongValues | WrongShape | WrongDtype | WrongStructure | Undeclared
