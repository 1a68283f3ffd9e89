"""A released id must keep its meaning. Run this file as a script to record new grids and values."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

RECORD = Path(__file__).with_name("released_ids.jsonl")
_PRINT_LABELS = """
import json
from conformance.cases.case_files import installed_sources
from conformance.worker.case_loader import load
grids = load(installed_sources())
print(json.dumps({name: grid.labels for name, grid in grids.items()}))
"""


def current():
    env = os.environ | {"KERAS_BACKEND": "numpy"}
    return json.loads(subprocess.check_output([sys.executable, "-P", "-c", _PRINT_LABELS], env=env))


def breaks(released, now):
    for grid, arguments in released.items():
        if grid not in now:
            yield f"{grid} is gone"
            continue
        for name, labels in arguments.items():
            today = now[grid].get(name, [None])
            if today[0] != labels[0] or not set(labels) <= set(today):
                yield f"{grid}: {name} was {labels}, and is {today}"


def recorded():
    return dict(map(json.loads, RECORD.read_text().splitlines()))


@pytest.mark.slow
def test_no_released_grid_loses_a_value_or_changes_its_first():
    released, now = recorded(), current()
    assert list(breaks(released, now)) == []
    assert now == released, f"Record what is new: python {Path(__file__).name}"


def test_a_changed_first_value_is_a_break_and_an_added_value_is_not():
    released = {"g": {"a": ["1", "2"]}}
    assert list(breaks(released, {"g": {"a": ["2", "1"]}}))
    assert list(breaks(released, {}))
    assert not list(breaks(released, {"g": {"a": ["1", "3", "2"], "b": ["0"]}}))


if __name__ == "__main__":
    grids = current()
    if broken := list(breaks(recorded(), grids)):
        sys.exit("\n".join(broken))
    RECORD.write_text("".join(json.dumps(item) + "\n" for item in sorted(grids.items())))
