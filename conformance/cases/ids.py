"""Reading case ids and patterns."""

import functools
import re
from collections.abc import Iterator, Mapping

from ..errors import UsageError, suggest
from . import variants
from .case import Case
from .grid import Grid

_ID = re.compile(r"(?P<grid>[^\[@]+)(?:\[(?P<args>.*)\])?(?:@(?P<variant>[^\]]*))?")
_PADDED = re.compile(r" *([\[\](),=@+]) *")
_SETTINGS = re.compile(r",(?=\w+=)")


@functools.lru_cache(4096)
def grid_name(case_id: str) -> str:
    return re.split(r"[\[@]", case_id)[0]


def family_name(folders: str) -> str:
    """A folder's name in an id, where `[` and `@` would end the grid's name."""
    return re.sub(r"[\[@]", "_", folders)


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, pattern.split("*"))), re.DOTALL)


def matches(pattern: str, text: str) -> bool:
    """Whether the pattern matches. Only `*` is special, since ids are full of brackets."""
    return _compiled(pattern).fullmatch(text) is not None


def may_match_grid(pattern: str, name: str) -> bool:
    """Rules out most grids by their name, so that their cases need not be worked out."""
    head = pattern.split("*")[0]
    return name.startswith(head) or grid_name(head) == name


def plainer(case_id: str) -> Iterator[str]:
    """Yields each id that lacks one of the variants, or has one argument at its first value."""
    parts = _ID.fullmatch(case_id)
    assert parts is not None
    settings = _SETTINGS.split(parts["args"]) if parts["args"] else []
    names = parts["variant"].split("+") if parts["variant"] else []
    for dropped in [*names, *settings]:
        args = ",".join(setting for setting in settings if setting != dropped)
        variant = "+".join(name for name in names if name != dropped)
        yield parts["grid"] + (f"[{args}]" if args else "") + (f"@{variant}" if variant else "")


def parse(case_id: str, grids: Mapping[str, Grid]) -> Case:
    """Returns the case of any valid id, whether a tier picks it or not."""
    # A folder's name may hold spaces. After it, they are allowed around punctuation.
    head = grid_name(case_id)
    tail = _PADDED.sub(r"\1", case_id.removeprefix(head)).strip()
    parts = _ID.fullmatch((head if head in grids else head.strip()) + tail)
    if parts is None:
        raise UsageError(f"'{case_id}' is not a case id. Write family/name[arg=value,...]@variant.")
    if (grid := grids.get(parts["grid"])) is None:
        short = {name.rpartition("/")[2]: name for name in grids}
        hint = suggest(short.get(parts["grid"], parts["grid"]), grids)
        raise UsageError(f"No case is called '{parts['grid']}'.{hint}")
    choice = dict.fromkeys(grid.vary, 0)
    for setting in _SETTINGS.split(parts["args"]) if parts["args"] else []:
        name, _, text = setting.partition("=")
        if name not in grid.vary:
            raise UsageError(f"{grid.name} does not vary '{name}'.{suggest(name, grid.vary)}")
        if text not in grid.labels[name]:
            choices = ", ".join(grid.labels[name])
            raise UsageError(f"{grid.name} has no {name}={text}. Choose from: {choices}.")
        choice[name] = grid.labels[name].index(text)
    names = parts["variant"].split("+") if parts["variant"] else []
    for name in names:
        if name not in variants.NAMES:
            raise UsageError(f"No variant is called '{name}'.{suggest(name, variants.NAMES)}")
    found = Case(grid, tuple(choice.values()), frozenset(names))
    if not found.legal:
        raise UsageError(
            f"{found.id} is not a legal case: its arguments and variant do not go together."
            f" `keras-conformance list '{grid.name}*'` shows some that do."
        )
    return found
