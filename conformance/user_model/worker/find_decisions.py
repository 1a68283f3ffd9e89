"""Finds the decisions of a user's own code, and sizes at which they fall the other way."""

import functools
import linecache
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras

from ...cases.case import first_case
from ...cases.tensors import Dim
from ...cases.weights_and_inputs import case_seed
from ...records.error_text import headline
from ...records.observation import Failure
from ...tasks import WorkerContext
from ...worker.attempt import attempt
from ...worker.build import feed
from ...worker.own_code import instructions_run, raising_frame
from ...worker.seeded_model import SeededModel
from ..profile import Decision, ModelProfile, read_profile
from ..real_sizes import nearest_legal
from ..tasks import FindDecisions
from .landmarks import landmarks
from .load_model import model_grids
from .other_uses import times

if TYPE_CHECKING:
    from .decision_watch import Look, Site, Watch

Sizes = dict[str, int]
# A size is raised along one axis at a time, and no further than this.
_LONGEST, _MOST_VALUES = 4200, 2**22
_MOST_LANDMARKS = 3
_FACTORS = (255, 1 / 255, -1, 1e5, 0)


def find_decisions(
    task: FindDecisions, context: WorkerContext
) -> tuple[list[Sizes], list[Decision]]:
    (grid,) = model_grids(Path(task.folder))
    case = first_case(grid)
    seeded = SeededModel(case, case_seed(case, task.seed))
    profile = read_profile(Path(task.folder))
    if keras.config.backend() != "torch":
        return _sizes_with_new_code(seeded, profile) if task.probes else [], []
    return _OnTorch(seeded, profile).search(task.probes)


def _with_size(profile: ModelProfile, dim: Dim, size: float) -> Iterator[Sizes]:
    row = profile.sizes[0] | {dim.name: nearest_legal(dim, math.ceil(size))}
    values = sum(math.prod(each.shape(row)) for each in profile.inputs)
    if row[dim.name] <= _LONGEST and values <= _MOST_VALUES and row not in profile.sizes:
        yield row


def _sizes_with_new_code(seeded: SeededModel, profile: ModelProfile) -> list[Sizes]:
    """These tracers raise for a value, but Python can decide by a size that is `None`."""

    def run(sizes: Sizes) -> set[Any]:
        with instructions_run() as found:
            outputs = attempt("run", seeded.run, seeded.data.inputs(sizes))
        return set() if isinstance(outputs, Failure) else found

    tried = {dim.name: max(row[dim.name] for row in profile.sizes) for dim in profile.dims}
    seen, added = run(profile.sizes[0]), []
    written = sorted(n for code, _ in seen for n in code.co_consts if type(n) is int)
    numbers = [n for n in dict.fromkeys([*landmarks(seeded.model), *written]) if n < _LONGEST]
    far = [
        row
        for dim in profile.dims
        for number in [n for n in numbers if n >= tried[dim.name]][:_MOST_LANDMARKS]
        for row in _with_size(profile, dim, number + 1)
    ]
    seen = seen.union(*map(run, profile.sizes[1:] if far else ()))
    for row in far:
        if new := run(row) - seen:
            seen |= new
            added.append(row)
    return added


class _OnTorch:
    def __init__(self, seeded: SeededModel, profile: ModelProfile) -> None:
        self._seeded, self._profile = seeded, profile
        self._rows = list(profile.sizes)
        self._watched = functools.cache(self._watch)

    def _watch(
        self, sizes: tuple[tuple[str, int], ...], flipped: "Site | None", factor: float = 1
    ) -> Any:
        """The watch, and the error if the call raised."""
        from .decision_watch import Watch

        self._seeded.reset()
        watch = Watch(flipped)
        try:
            watch.call(
                self._seeded.model, feed(times(self._seeded.data.inputs(dict(sizes)), factor))
            )
        except Exception as error:  # noqa: BLE001  (what the model raises is part of the answer)
            return watch, error
        return watch, None

    def _at(self, sizes: Sizes, flipped: "Site | None" = None) -> tuple["Watch", Exception | None]:
        return self._watched(tuple(sizes.items()), flipped)

    def _looks(self, site: "Site") -> list[tuple[Sizes, "Look"]]:
        return [(row, look) for row in self._rows if (look := self._at(row)[0].looks.get(site))]

    def search(self, probes: bool) -> tuple[list[Sizes], list[Decision]]:
        self._watch(tuple(self._rows[0].items()), None)  # It learns which functions read sizes.
        for error in filter(None, (self._at(row)[1] for row in self._rows)):
            return [], [
                Decision(f"the model's own code (watching it raises {headline(str(error))})")
            ]
        found: dict[Site, Decision | None] = {}
        # A new size can reach code that holds further decisions.
        while sites := [s for row in self._rows for s in self._at(row)[0].looks if s not in found]:
            found[sites[0]] = self._undecided(sites[0], probes)
        added = self._rows[len(self._profile.sizes) :]
        return added, list(dict.fromkeys(filter(None, found.values())))

    def _undecided(self, site: "Site", probes: bool) -> Decision | None:
        rows, looks = zip(*self._looks(site), strict=True)
        on_values = any(look.on_values for look in looks)
        is_constant = all(look.origins == looks[0].origins for look in looks[1:])
        if is_constant and not on_values and (len(looks) > 1 or not self._dims(site, rows[0])):
            return None  # Only fixed sizes reach it.
        dims = self._dims(site, rows[0]) or self._profile.dims
        if not any(look.converts for look in looks):
            sides = set().union(*(look.sides for look in looks))
            if len(sides) > 1 or self._changes_nothing(site, rows[0]):
                return None
            for row in self._beyond(dims, rows[0], looks[0]) if probes and not on_values else ():
                watch, error = self._at(row)
                if not error and site in watch.looks and watch.looks[site].sides - sides:
                    self._rows.append(row)
                    return None
        code, _, line = site
        text = linecache.getline(code.co_filename, line).strip()
        place = f"{Path(code.co_filename).name}:{line}" + f" `{text}`" * bool(text)
        names = () if on_values else tuple(dim.name for dim in dims)
        is_branch = not any(look.converts for look in looks)
        factor = self._factor(site, rows[0], looks[0]) if is_branch and on_values else None
        return Decision(place, names, is_branch, factor)

    def _factor(self, site: "Site", row: Sizes, look: "Look") -> float | None:
        for factor in _FACTORS:
            watch, error = self._watch(tuple(row.items()), None, factor)
            if not error and site in watch.looks and watch.looks[site].sides - look.sides:
                return factor
        return None

    def _dims(self, site: "Site", row: Sizes) -> list[Dim]:
        """Those that change what the place sees."""

        def seen(sizes: Sizes) -> object:
            look = self._at(sizes)[0].looks.get(site)
            return look and look.origins

        def moved(dim: Dim) -> Sizes:
            sizes = [each[dim.name] for each in self._rows]
            return row | {dim.name: max(sizes) if max(sizes) > row[dim.name] else min(sizes)}

        return [dim for dim in self._profile.dims if seen(moved(dim)) != seen(row)]

    def _changes_nothing(self, site: "Site", row: Sizes) -> bool:
        """Whether the other side only refuses the input, or does no other work, as a warning."""
        flipped, error = self._at(row, site)
        if error:
            return getattr(raising_frame(error), "f_code", None) is site[0]
        return flipped.operations == self._at(row)[0].operations and _same(
            flipped, self._at(row)[0]
        )

    def _beyond(self, dims: list[Dim], row: Sizes, look: "Look") -> Iterator[Sizes]:
        """Sizes just past each threshold, for a number that grows with the size or in step."""
        for dim in dims:
            size = row[dim.name]
            for number, limit in sorted(look.limits)[:_MOST_LANDMARKS]:
                if math.isfinite(limit):
                    for near in (size + limit - number, size * limit / (number or 1)):
                        for step in (1, 0, -1):
                            yield from _with_size(self._profile, dim, near + step * dim.multiple)


def _same(first: "Watch", second: "Watch") -> bool:
    pairs = zip(first.outputs, second.outputs, strict=False)
    return len(first.outputs) == len(second.outputs) and all(a.equal(b) for a, b in pairs)
