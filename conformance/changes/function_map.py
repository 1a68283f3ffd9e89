"""The map: which cells execute each of Keras's functions, in one compressed file for each backend.

A function is named `file:qualified.name`, with no line number, so a map holds for later checkouts.
"""

import functools
import lzma
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import msgspec
import numpy as np

from .. import baseline
from ..errors import UsageError, storage_errors

FORMAT = 1
BUILT_IN = baseline.MAPS
MapCell = tuple[str, str]  # A case's id and a path.


class FunctionMap(msgspec.Struct, frozen=True, eq=False):
    format: int
    keras: str
    whole: bool  # Whether it was made from all of a tier.
    cells: list[MapCell]
    # For each function, one bit for each cell. A function that no cell ran has no bytes.
    functions: dict[str, bytes]
    at_import: list[str]

    def bits(self, function: str) -> int:
        return int.from_bytes(self.functions.get(function, b""), "little")

    def cells_in(self, bits: int) -> Iterator[MapCell]:
        packed = np.frombuffer(bits.to_bytes(len(self.cells) // 8 + 1, "little"), "uint8")
        return (self.cells[i] for i in np.flatnonzero(np.unpackbits(packed, bitorder="little")))


class MapMaker:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(lambda: len(self._numbers))
        self._ran: dict[MapCell, np.ndarray] = {}

    def add(self, cell: MapCell, functions: Iterable[str]) -> None:
        """A path's options add to its cell."""
        numbers = [*self._ran.get(cell, ()), *(self._numbers[name] for name in functions)]
        self._ran[cell] = np.array(numbers, "int32")

    def keep(self, earlier: FunctionMap) -> None:
        """Takes over the cells of an earlier map that have not been added."""
        ran: dict[MapCell, list[str]] = {c: [] for c in earlier.cells if c not in self._ran}
        for function in earlier.functions:
            for cell in filter(ran.__contains__, earlier.cells_in(earlier.bits(function))):
                ran[cell].append(function)
        for cell, functions in ran.items():
            self.add(cell, functions)

    def finish(
        self, keras: str, defined: Iterable[str], at_import: Iterable[str], *, whole: bool
    ) -> FunctionMap:
        # The cases of a grid run much the same functions, so this order compresses best.
        cells = sorted(self._ran, key=lambda cell: cell[::-1])
        table = np.zeros((len(self._numbers), len(cells)), bool)
        for column, cell in enumerate(cells):
            table[self._ran[cell], column] = True
        rows = np.packbits(table, axis=1, bitorder="little")
        functions = {
            name: rows[self._numbers[name]].tobytes().rstrip(b"\0")
            if name in self._numbers
            else b""
            for name in sorted({*defined, *self._numbers})
        }
        imported = sorted(functions.keys() & set(at_import))
        return FunctionMap(FORMAT, keras, whole, cells, functions, imported)


def write(backend: str, found: FunctionMap) -> Path:
    file = BUILT_IN / f"{backend}.msgpack.xz"
    with storage_errors(BUILT_IN):
        BUILT_IN.mkdir(exist_ok=True)
        file.with_suffix(".partial").write_bytes(lzma.compress(msgspec.msgpack.encode(found)))
        file.with_suffix(".partial").replace(file)
    return file


class _BuiltIn(Mapping[str, FunctionMap]):
    """Each map is read when it is first asked for."""

    def __init__(self) -> None:
        self._files = {file.name.partition(".")[0]: file for file in sorted(BUILT_IN.glob("*.xz"))}
        self._read = functools.cache(_read)

    def __getitem__(self, backend: str) -> FunctionMap:
        return self._read(self._files[backend])

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


built_in: Callable[[], Mapping[str, FunctionMap]] = functools.cache(_BuiltIn)


def _read(file: Path) -> FunctionMap:
    try:
        return msgspec.msgpack.decode(lzma.decompress(file.read_bytes()), type=FunctionMap)
    except (OSError, lzma.LZMAError, msgspec.DecodeError) as error:
        raise UsageError(f"{file} is damaged ({error}). Install keras-conformance again.") from None
