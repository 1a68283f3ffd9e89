"""What one night hands on to the next, and whether it is red."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from ..errors import UsageError
from ..judge.causes import Cause
from ..judge.diff import Runs
from ..records.run_folder import Store, is_run
from ..records.verdicts import SILENT, Result
from .alarms import UNPROVEN, Alarm
from .run_overview import RunOverview
from .trend import Tally, tally

STATE = "night.json"
_FORMAT = 1
_NIGHTS_KEPT = 90


class _State(msgspec.Struct):
    format: int = _FORMAT
    trend: list[Tally] = []


def last_night(folder: Path) -> tuple[list[Store], list[Tally]]:
    """The runs to compare with, the latest first, and the trend.

    The last whole run stands in for the cells that an incomplete night lacks.
    """
    if is_run(folder):
        store = Store.open(folder)
        return [store], [tally(Runs.of([store]))]
    try:
        state = msgspec.json.decode((folder / STATE).read_bytes(), type=_State)
    except (OSError, msgspec.DecodeError):
        raise UsageError(
            f"--before {folder}: this is neither a night's folder nor a run."
        ) from None
    if state.format != _FORMAT:
        raise UsageError(f"{folder} has night format {state.format}. Upgrade keras-conformance.")
    runs = (Store.open(folder / name) for name in ("run", "before") if is_run(folder / name))
    return [run for run in runs if not is_empty(run.read_results())], state.trend


def hand_on(folder: Path, before: Sequence[Store], trend: Sequence[Tally]) -> None:
    """Writes what `last_night` reads. `before` is for a night that has no whole run."""
    if before:
        kept = next((run for run in before if run.header.complete), before[0])
        shutil.copytree(kept.folder, folder / "before")
    (folder / STATE).write_bytes(msgspec.json.encode(_State(trend=list(trend[-_NIGHTS_KEPT:]))))


def is_empty(results: Iterable[Result]) -> bool:
    return not any(result.judged or result.failed for result in results)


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
    # What an incomplete night lacks is named once, and not cell by cell.
    lost = tonight.comparison.diff.lost if tonight.comparison and not tonight.missing else []
    found = [
        Alarm("silently wrong, and not in the ledger", silent),
        Alarm("worse than the night before, or wrong in another way", tonight.regressed),
        Alarm("failing for the first time, and not in the ledger", loud),
        Alarm("lost since the night before", lost),
        Alarm(UNPROVEN, tonight.unproven),
    ]
    return [alarm for alarm in found if alarm.cells]


def is_red(tonight: RunOverview) -> bool:
    return not is_whole(tonight) or bool(alarms(tonight))


def red_causes(tonight: RunOverview) -> list[Cause]:
    """The causes that make the night red, regressions first."""
    cells = {(result.case, result.runner) for alarm in alarms(tonight) for result in alarm.cells}
    return [cause for cause in [*tonight.regressions, *tonight.new] if cause.cells & cells]
