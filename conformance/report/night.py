"""What one night hands on to the next, which shards it has, and whether it is red."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ..errors import UsageError
from ..judge.causes import Cause
from ..records.run_folder import Store, is_run
from ..records.verdicts import SILENT
from .alarms import UNPROVEN, Alarm
from .run_overview import RunOverview, Tally

STATE = "night.json"
_FORMAT = 1
_NIGHTS_KEPT = 90


class _State(msgspec.Struct):
    format: int = _FORMAT
    trend: list[Tally] = []


def last_night(folder: Path) -> tuple[Store | None, list[Tally]]:
    """The last complete run in a night's folder, and the trend. A run folder has no trend."""
    if is_run(folder):
        return Store.open(folder), []
    try:
        state = msgspec.json.decode((folder / STATE).read_bytes(), type=_State)
    except (OSError, msgspec.DecodeError):
        raise UsageError(
            f"--before {folder}: this is neither a night's folder nor a run."
        ) from None
    if state.format != _FORMAT:
        raise UsageError(f"{folder} has night format {state.format}. Upgrade keras-conformance.")
    runs = (Store.open(folder / name) for name in ("run", "before") if is_run(folder / name))
    return next((run for run in runs if run.header.complete), None), state.trend


def hand_on(folder: Path, before: Store | None, trend: Sequence[Tally]) -> None:
    """Writes what `last_night` reads. `before` stands in for a night that has no complete run."""
    if before:
        shutil.copytree(before.folder, folder / "before")
    (folder / STATE).write_bytes(msgspec.json.encode(_State(trend=list(trend[-_NIGHTS_KEPT:]))))


def collect(folder: Path, backends: Sequence[str]) -> tuple[list[Store], list[str]]:
    """The runs anywhere under `folder`, and a sentence for each that is damaged or absent."""
    parts, lost = [], []
    for file in sorted(folder.rglob("run.json")):
        try:
            parts.append(Store.open(file.parent))
        except UsageError:
            lost.append(f"{file.parent.name} is damaged")
    there = {runner.partition("/")[0] for part in parts for runner in part.header.runners}
    return parts, [
        *lost,
        *(f"no shard of {name} is there" for name in backends if name not in there),
    ]


def is_whole(tonight: RunOverview) -> bool:
    return not tonight.missing and any(result.judged for result in tonight.results)


def alarms(tonight: RunOverview) -> list[Alarm]:
    """An error is red on its first night. A silent fault is red until the ledger has it."""
    regressed = {(result.case, result.runner) for result in tonight.regressed}
    silent = [result for result in tonight.results if result.is_new and result.verdict in SILENT]
    loud = [
        result
        for result in tonight.first_failures
        if result.verdict not in SILENT and (result.case, result.runner) not in regressed
    ]
    found = [
        Alarm("silently wrong, and not in the ledger", silent),
        Alarm("worse than the night before, or wrong in another way", tonight.regressed),
        Alarm("failing for the first time, and not in the ledger", loud),
        Alarm("lost since the night before", tonight.lost),
        Alarm(UNPROVEN, tonight.unproven),
    ]
    return [alarm for alarm in found if alarm.cells]


def is_red(tonight: RunOverview) -> bool:
    return not is_whole(tonight) or bool(alarms(tonight))


def red_causes(tonight: RunOverview) -> list[Cause]:
    """The causes that make the night red, regressions first."""
    cells = {(result.case, result.runner) for alarm in alarms(tonight) for result in alarm.cells}
    return [cause for cause in [*tonight.regressions, *tonight.new] if cause.cells & cells]
