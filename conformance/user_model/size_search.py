"""Finds which sizes a model takes, by trying them: Keras's inference accepts far too many."""

import bisect
import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from ..cases.sizes import choose_sizes, distinct
from ..cases.tensors import BATCH, Dim, Tensor
from ..errors import UsageError
from .profile import Input

Shapes = tuple[tuple[int, ...], ...]
Axis = tuple[int, int]  # Which input, and which of its axes.
Point = dict[Axis, int]

_STARTS = (16, 32, 8, 64, 24, 12, 96, 128, 224, 256, 4, 2, 15, 17, 28, 33, 65, 129, 299, 512)
_LONG_STARTS = (1024, 2048, 4096, 16000)  # For a spectrogram's window.
_MULTIPLES = (1, 2, 3, 4, 5, 6, 7, 8, 14, 16, 32, 64, 128)
_MOST_TIED = 3  # Beyond this many, only all of them together are tried.
_BYTES_PER_VALUE = 16  # An input is drawn as float64, cast, and copied to the backend.
_SMALL_IMAGE, _SHORT_SEQUENCE = 32, 4


class Sizer:
    """`runs` says whether the model takes inputs of some shapes. It should be cached.

    The inputs at the places in `apart` get a first axis of their own, if the model allows that.
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        runs: Callable[[Shapes], bool],
        asked: Mapping[str, Sequence[int]],
        apart: Collection[int] = (),
    ) -> None:
        self.inputs, self._runs, self._asked = list(inputs), runs, asked
        self._apart = apart
        self._names = {
            (index, position): axis
            for index, each in enumerate(inputs)
            for position, axis in enumerate(each.axes)
            if isinstance(axis, str)
        }

    def runs(self, point: Point) -> bool:
        return self._runs(
            tuple(
                tuple(a if isinstance(a, int) else point[i, p] for p, a in enumerate(each.axes))
                for i, each in enumerate(self.inputs)
            )
        )

    def start(self, seen: Sequence[tuple[int | None, ...] | None]) -> Point | None:
        """Sizes at which the model runs. It avoids 1, which broadcasts and so hides tied axes."""
        known = {(i, p): n for i, p in self._names if (n := (seen[i] or {p: None})[p])}
        asked: Point = {}
        for axis, name in self._names.items():
            given = self._asked.get(self._long_name(axis)) or self._asked.get(name)
            asked |= {axis: max(given)} if given else {}
        roomy = {axis: size for axis, size in known.items() if size > 1}
        free = [index for (index, _), name in self._names.items() if name != BATCH]
        starts = _STARTS + _LONG_STARTS * (len(set(free)) == len(free))  # No image is so large.
        for size, fixed in itertools.product(starts, (roomy, known, known | asked)):
            point = {a: 2 if name == BATCH else size for a, name in self._names.items()} | fixed
            if self.runs(point):
                return point
        return None

    def _long_name(self, axis: Axis) -> str:
        stem = "".join(c if c.isalnum() and c.isascii() else "_" for c in self.inputs[axis[0]].name)
        return f"{'_' * stem[:1].isdigit()}{stem}_{self._names[axis]}"

    def explore(self, start: Point) -> tuple[list[Input], list[Dim], dict[str, int]]:
        """The inputs with tied axes under one name, the limits of each, and its size at `start`."""
        axes: dict[Axis, int | str] = {}
        dims, sizes = [], {}
        for axis in start:
            if axis in axes:
                continue
            alike = [a for a in start if a not in axes and a != axis and start[a] == start[axis]]
            group = self._tied(axis, alike, start)
            if group is None:
                axes[axis] = start[axis]
                continue
            name = self._long_name(axis) if self._names[axis] in sizes else self._names[axis]
            dims.append(self._limits(name, group, start))
            sizes[name] = start[axis]
            axes |= dict.fromkeys(group, name)
        named = [
            replace(each, axes=tuple(axes.get((i, p), a) for p, a in enumerate(each.axes)))
            for i, each in enumerate(self.inputs)
        ]
        return named, dims, sizes

    def _tied(self, axis: Axis, alike: list[Axis], start: Point) -> list[Axis] | None:
        """The fewest axes with which this one can change; `None` if it cannot."""
        size = start[axis]
        batches = [other for other in alike if self._names[other] == BATCH]
        if self._names[axis] == BATCH:  # `predict` and exporters assume one batch size.
            own = [each for each in (axis, *batches) if self._is_apart(each, start)]
            choices = [[] if axis in own else [each for each in batches if each not in own]]
        else:
            alike = [other for other in alike if other not in batches]
            alike.sort(key=lambda other: self._names[other] != self._names[axis])
            counts = range(min(len(alike), _MOST_TIED))
            choices = [*(list(c) for n in counts for c in itertools.combinations(alike, n)), alike]
        others = [other for other in (size * 2, size // 2, size - 1) if other > 1]
        for group in ([axis, *choice] for choice in choices):
            if any(self.runs(start | dict.fromkeys(group, other)) for other in others):
                return group
        return None

    def _is_apart(self, axis: Axis, start: Point) -> bool:
        return axis[0] in self._apart and self.runs(start | {axis: start[axis] + 1})

    def _limits(self, name: str, group: list[Axis], start: Point) -> Dim:
        size = start[group[0]]

        def takes(other: int) -> bool:
            return other > 0 and self.runs(start | dict.fromkeys(group, other))

        def is_step(step: int) -> bool:
            return any(takes(size + way * step) and takes(size + 2 * way * step) for way in (1, -1))

        multiple = next((m for m in _MULTIPLES if size % m == 0 and is_step(m)), size)
        below, above = range(multiple, size, multiple), range(size, 3 * size + 1, multiple)
        least = multiple
        if not takes(least):
            least = [*below, size][bisect.bisect_left(below, True, key=takes)]
        if takes(above[-1]):
            return Dim(name, least, None, multiple)
        return Dim(
            name,
            least,
            above[bisect.bisect_left(above, True, key=lambda n: not takes(n)) - 1],
            multiple,
        )


def choose_rows(
    inputs: Sequence[Input],
    dims: Sequence[Dim],
    takes: Callable[[dict[str, int]], bool],
    start: dict[str, int],
) -> list[dict[str, int]]:
    """The suite's own sizes, lifted so that a deep model's last layers see more than one pixel."""
    sides = {axis for each in inputs if len(each.axes) == 4 for axis in each.axes}

    def lifted(dim: Dim) -> Dim:
        floor = _SMALL_IMAGE if dim.name in sides else _SHORT_SEQUENCE
        room = floor if dim.max is None else min(floor, dim.max // 2)
        return dim if dim.name == BATCH else replace(dim, min=max(dim.min, room))

    static = [axis for each in inputs for axis in each.axes if isinstance(axis, int)]
    rows = choose_sizes([Tensor(*map(lifted, dims), *static)])
    rows[1:2] = [{dim.name: dim.smallest for dim in dims}]
    return distinct(filter(takes, rows if takes(rows[0]) else [start, *rows]))


def asked_rows(
    rows: Sequence[dict[str, int]],
    dims: Sequence[Dim],
    asked: Mapping[str, Sequence[int]],
    takes: Callable[[dict[str, int]], bool],
) -> list[dict[str, int]]:
    """Rows like these with the sizes of `--dim`. They come before the others, and replace none."""
    names = [dim.name for dim in dims]
    for name in (name for name in asked if name not in names):
        found = f"Its dimensions are: {', '.join(names)}." if names else "All its sizes are fixed."
        raise UsageError(f"--dim {name}: the model has no such dimension. {found}")
    # The first row is the one that is traced, and exporters specialise on a size of 1.
    wanted = {name: sorted(sizes, key=lambda size: size == 1) for name, sizes in asked.items()}
    count = max(map(len, wanted.values()), default=0)
    rows = [
        rows[0] | {name: sizes[index % len(sizes)] for name, sizes in wanted.items()}
        for index in range(count)
    ]
    for row in (row for row in rows if not takes(row)):
        sizes = " ".join(f"{name}={size}" for name, size in row.items())
        limits = "; ".join(
            f"{dim.name}: {limits_in_words(dim) or 'no limit was found'}" for dim in dims
        )
        raise UsageError(f"--dim: the model itself does not run at {sizes}. It takes {limits}.")
    return distinct(rows)


def check_fits(asked: Mapping[str, int], values: int, gigabytes: float) -> None:
    """Refuses sizes at which the inputs alone, of so many `values`, would pass `--memory`."""
    if values * _BYTES_PER_VALUE > gigabytes * 2**30:
        sizes = " ".join(f"{name}={size}" for name, size in asked.items())
        raise UsageError(
            f"--dim {sizes}: the inputs alone would need more than the {gigabytes:g} GB that"
            " --memory allows. Give smaller sizes, or raise --memory."
        )


def limits_in_words(dim: Dim) -> str:
    parts = [f"a multiple of {dim.multiple}"] if dim.multiple > 1 else []
    parts += [f"at least {dim.smallest}"] if dim.smallest > dim.multiple else []
    parts += [f"at most {dim.max}"] if dim.max else []
    return ", ".join(parts)
