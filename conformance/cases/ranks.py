"""Picks a sample of a grid's cases, and ranks them from the most to the least important."""

import enum
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence

from ..errors import UsageError
from . import hard_variants, variants
from .case import Case, first_case
from .covering_arrays import Row, combinations, cover
from .grid import Grid, Kind


class Rank(enum.IntEnum):
    """A tier runs a path on the cases up to some rank. A slower path stops at a lower rank."""

    SMOKE = 0  # The first values of a grid that says `smoke=True`.
    FIRST = 1  # The first values.
    MAIN = 2  # One case with many arguments changed, and the same with only the batch `None`.
    VALUES = 3  # Every value of every argument, and the variants that change the graph.
    PAIRS = 4  # Every pair of values, and every combination of a `together` group.
    VARIANTS = 5  # Every other variant, alone.
    CROSSED = 6  # Layout, mask and training with every value; `_corners`; `_hard`; `_seeded_draws`.
    ALL = 7  # The other variants with every value.


_GRAPH_VARIANTS = ("channels_first", "masked", "mask_consumed", "training")
_NEEDED_WITH = {"two_policies": ("mask_consumed", "mixed_float16")}
_WITH_EVERY_VALUE = {
    Kind.OP: ("edges", "infinite", "nan", "limits", "empty"),
    Kind.MODEL: ("empty",),
}
_SWITCH = {"True", "False"}
# These two groups of variants are never combined, so that the wide tolerance and the errors of 16
# bits cannot hide a fault of layout or mask.
_CROSSINGS = {Rank.CROSSED: ("layout", "mask", "mode"), Rank.ALL: ("dims", "policy", "scale")}


def pick(grid: Grid, up_to: Rank) -> dict[Case, Rank]:
    first = first_case(grid)
    if not first.legal:
        raise UsageError(f"{grid.origin}: the first values of {grid.name} must be legal together.")
    if grid.sampling.deep:
        # Only the full tier has time for these, and it changes one argument at a time.
        rows = [
            (*first.choice[:column], index, *first.choice[column + 1 :])
            for column, values in enumerate(grid.vary.values())
            for index in range(1, len(values))
        ]
        each = [first, *(Case(grid, row) for row in rows)] if up_to >= Rank.ALL else []
        return {found: Rank.FIRST for found in each if found.pickable}
    picked = {first: Rank.SMOKE if grid.sampling.smoke else Rank.FIRST}

    def add(cases: Iterable[Case | None], rank: Rank) -> None:
        for found in cases:
            if found is not None and found.pickable and rank <= up_to:
                picked.setdefault(found, rank)

    if up_to <= Rank.FIRST:
        return picked
    columns = range(len(grid.vary))
    each_value = _cover(grid, [(column,) for column in columns], picked)
    main = max(each_value, key=lambda found: sum(map(bool, found.choice)), default=first)
    add([main, _case(grid, main.choice, ["batch_only"])], Rank.MAIN)
    add(each_value, Rank.VALUES)
    together = [[list(grid.vary).index(name) for name in group] for group in grid.sampling.together]
    add(_cover(grid, [*itertools.combinations(columns, 2), *together], picked), Rank.PAIRS)
    # Ops have only variants of `CORNERS`, and routines have none.
    plain_names = [n for n in variants.NAMES if n not in (*variants.CORNERS, *variants.HARD)]
    for name in plain_names if grid.kind is Kind.MODEL else []:
        # A smoke grid ranks all its variants low, so that the exports meet each variant somewhere.
        central = name in _GRAPH_VARIANTS or grid.sampling.smoke
        candidates = (_case(grid, found.choice, [name]) for found in list(picked))
        alone = next((found for found in candidates if found.pickable), None)
        add([alone], Rank.VALUES if central else Rank.VARIANTS)
    for rank, axes in _CROSSINGS.items():
        if up_to >= rank and grid.kind is Kind.MODEL:
            add(_cross(grid, axes, picked), rank)
    if up_to >= Rank.CROSSED:
        paired = [c for c in picked if picked[c] <= Rank.PAIRS]
        plain = {c.choice: picked[c] for c in paired if not c.variant}
        add(_corners(grid, together, paired), Rank.CROSSED)
        for name, (row, rank) in itertools.product(variants.CORNERS, plain.items()):
            # `in_layer` changes how arguments are handed on, which each value shows by itself.
            is_extra = name == "in_layer" and rank > Rank.VALUES
            add([Case(grid, row, frozenset([name]))], Rank.ALL if is_extra else Rank.CROSSED)
        add(_seeded_draws(grid, list(picked)), Rank.CROSSED)
        add(_hard(grid), Rank.CROSSED)
    return picked


def _corners(grid: Grid, together: Sequence[Sequence[int]], paired: list[Case]) -> Iterator[Case]:
    """Yields the combinations that covering every pair of values would miss."""
    # Keras often takes a fast path for some arguments only while the others are at their defaults.
    for group in together:
        for values in itertools.product(*(range(len([*grid.vary.values()][c])) for c in group)):
            chosen = dict(zip(group, values, strict=True))
            yield _case(grid, tuple(chosen.get(column, 0) for column in range(len(grid.vary))))
    # Boolean arguments lead to nested branches, so every three of them are set in every way.
    switches = [c for c, labels in enumerate(grid.labels.values()) if {*labels} == _SWITCH]
    yield from _cover(grid, list(itertools.combinations(switches, 3)), paired)


def _hard(grid: Grid) -> Iterator[Case]:
    """Yields every value under the variants that arguments bear on, and one case under the rest."""
    if not grid.sampling.built_in or grid.kind is Kind.ROUTINE:
        return
    widths = [len(values) for values in grid.vary.values()]
    wanted = combinations(widths, [(column,) for column in range(len(widths))])
    first = first_case(grid).choice
    plain = [first, *cover(widths, wanted, lambda row: Case(grid, row).pickable, [first])]
    for name in grid.abilities.hard if grid.kind is Kind.OP else variants.HARD:
        variant = frozenset([name, *_NEEDED_WITH.get(name, ())])
        # The dtype that the variant is for may be in no row but one, so each row is tried with it.
        rows = plain if name not in variants.AXES["values"] else _with_dtype(grid, plain, name)
        legal = (found for row in rows if (found := Case(grid, row, variant)).pickable)
        yield from legal if name in _WITH_EVERY_VALUE[grid.kind] else itertools.islice(legal, 1)


def _with_dtype(grid: Grid, rows: list[Row], variant: str) -> list[Row]:
    dtype = hard_variants.dtype_changed_by(variant)
    if grid.kind is not Kind.OP or dtype not in grid.vary.get("input", ()):
        return rows
    column, index = list(grid.vary).index("input"), grid.vary["input"].index(dtype)
    return [(*row[:column], index, *row[column + 1 :]) for row in rows]


def _seeded_draws(grid: Grid, done: Iterable[Case]) -> list[Case]:
    """Picks every value in a case that draws seeded random numbers.

    An argument that shapes the noise shows only there, and so does a reload that loses it.
    """
    if not (grid.abilities.training and grid.behaviour.random):
        return []
    trained = functools.cache(lambda row: Case(grid, row, frozenset(["training"])))

    def draws(row: Row) -> bool:
        found = trained(row)
        return (
            found.pickable
            and found.args.get("seed", 0) is not None
            and found.ask(grid.behaviour.random)
        )

    widths = [len(values) for values in grid.vary.values()]
    wanted = combinations(widths, [(column,) for column in range(len(widths))])
    rows = [found.choice for found in done if found.training and draws(found.choice)]
    return list(map(trained, cover(widths, wanted, draws, rows)))


def _case(grid: Grid, choice: Row, variant: Iterable[str] = ()) -> Case:
    """Makes the case, with `training` if its arguments need that, as a dropout rate does."""
    found = Case(grid, choice, frozenset(variant))
    if grid.abilities.training and not found.legal:
        return Case(grid, choice, found.variant | {"training"})
    return found


def _cover(grid: Grid, groups: Sequence[Sequence[int]], done: Iterable[Case]) -> list[Case]:
    widths = [len(values) for values in grid.vary.values()]
    legal = functools.cache(lambda row: _case(grid, row).pickable)
    rows = [found.choice for found in done if found.variant <= {"training"}]
    return [_case(grid, row) for row in cover(widths, combinations(widths, groups), legal, rows)]


def _cross(grid: Grid, axes: Sequence[str], done: Iterable[Case]) -> list[Case]:
    done = list(done)
    possible = {name for found in done for name in found.variant}
    names = [[None, *(name for name in variants.AXES[axis] if name in possible)] for axis in axes]
    count = len(grid.vary)
    widths = [*map(len, grid.vary.values()), *map(len, names)]

    def to_case(row: Row) -> Case:
        chosen = (options[index] for options, index in zip(names, row[count:], strict=True))
        return _case(grid, row[:count], filter(None, chosen))

    def to_row(found: Case) -> Row:
        chosen = (variants.on_axis(found.variant, axis) for axis in axes)
        return (*found.choice, *(n.index(name) for n, name in zip(names, chosen, strict=True)))

    groups = list(itertools.product(range(count), range(count, len(widths))))
    if "scale" in axes:
        groups.append((count + axes.index("policy"), count + axes.index("scale")))
    wanted = {
        combination
        for combination in combinations(widths, groups)
        if all(value for column, value in combination if column >= count)
    }
    legal = functools.cache(lambda row: to_case(row).pickable)
    return [to_case(row) for row in cover(widths, wanted, legal, map(to_row, done))]
