"""The task that draws models and writes each as a case file."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ...cases.case import Case, first_case, is_sequence
from ...cases.case_info import CaseInfo, describe
from ...cases.grid import Grid
from ...cases.sizes import choose_sizes
from ...cases.tensors import BATCH, Dim
from ...cases.values import Draw
from ...errors import UsageError
from ...explain.value_source import NoSource, SourceWriter
from ...explain.worker.recording_to_program import to_program
from ...tasks import WorkerContext
from ...worker import build
from ...worker.build_recorder import record
from ...worker.case_loader import load
from ..tasks import Generate
from ..write_case_file import CaseHeader, Generated
from .chain import Chain, Link, Pair, can_link, draw_case, outputs_of

_LENGTHS = (2, 6)
_TRIES = 200
_MASKED = 0.3


def generate(task: Generate, context: WorkerContext) -> tuple[list[Generated], Counter[Pair]]:
    grids, tried = list(filter(can_link, load(task.sources).values())), task.tried.copy()
    return [_model(task, number, grids, tried) for number in task.numbers], tried


def _model(task: Generate, number: int, grids: Sequence[Grid], tried: Counter[Pair]) -> Generated:
    rng = random.Random(f"{task.seed} {number}")
    for _ in range(_TRIES if grids else 0):
        chain = _grow(grids, rng, tried)
        if chain and (written := _written(chain, f"model_{number}")):
            tried.update(pair for link in chain.links for pair in chain.pairs(link))
            return written
    folders = ", ".join(source.folder for source in task.sources)
    raise UsageError(
        f"No case in {folders} can follow another. `explore` needs layers"
        " that take float32 tensors with a batch axis, as the built-in cases have."
    )


def _grow(grids: Sequence[Grid], rng: random.Random, tried: Counter[Pair]) -> Chain | None:
    masked = rng.random() < _MASKED
    first = draw_case(rng.choice(grids), rng, masked)
    if first is None or len(first.tensors) > 1 or not isinstance(first.tensors[0].values, Draw):
        return None
    # The input is enlarged, since later layers may shrink it. A 3-D input gets half as much room,
    # since its cost grows with the cube.
    (x,), room = first.tensors, rng.choice((0, 3, 6))
    room //= 1 + (len(x.dims) > 3)
    x = x.with_axes([_roomier(axis, room) for axis in x.axes])
    if masked and not is_sequence(x):
        return None
    chain = Chain(x, choose_sizes([x]), masked)
    link: Link | None = Link(first, (0,))
    for _ in range(rng.randint(*_LENGTHS)):
        if link is None or not chain.add(link):
            break
        link = chain.choose(grids, rng, tried)
    # At least one layer must take the output of another, and not only the model's input.
    return chain if any(any(link.feeds) for link in chain.links) else None


def _roomier(axis: int | Dim, room: int) -> int | Dim:
    if isinstance(axis, int) or axis.name == BATCH or axis.max:
        return axis
    return replace(axis, min=axis.min + room)


def _written(chain: Chain, name: str) -> Generated | None:
    whole = Grid(lambda x: outputs_of(chain.links, x), name, {"x": chain.x})
    recording = record(first_case(whole))
    # Layers that train by default are known to export wrongly, and that would hide other faults.
    if recording.model and build.trains_by_default(recording.model):
        return None
    try:
        program = to_program(recording, 1, SourceWriter())
    except NoSource:
        return None
    cases: list[Case] = [link.case for link in chain.links]
    mixes_rows = any(case.ask(case.grid.behaviour.mixes_rows) for case in cases)
    links: list[CaseInfo] = list(map(describe, cases))
    return Generated(CaseHeader(name, chain.x, chain.masked, mixes_rows), program, links)
