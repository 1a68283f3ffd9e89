import json

import numpy as np
import pytest
from fake_observations import info, seen

from conformance.errors import UsageError
from conformance.records.run_folder import Header, Store

HEADER = Header(0, {"keras": "3.16.0"}, "here", "now")


def test_what_is_stored_comes_back_without_the_writer_having_closed_it(tmp_path):
    case, written = info(args={"size": (1, (2, 3))}), seen("torch/eager")
    store = Store.create(tmp_path, HEADER)
    store.plan([case], [(case.id, "torch/eager")])
    store.add(written)
    again = Store.open(tmp_path)
    assert again.cases() == {case.id: case}
    read = again.get(case.id, "torch/eager")
    assert np.array_equal(read.calls[1].outputs[0].values, written.calls[1].outputs[0].values)


@pytest.mark.parametrize("name", ["thesis.tex", "run.json"])
def test_a_folder_that_is_not_a_run_is_never_written_over(tmp_path, name):
    (tmp_path / name).write_text('{"format": 1}')
    with pytest.raises(UsageError, match="not a run folder"):
        Store.create(tmp_path, HEADER)
    assert [file.name for file in tmp_path.iterdir()] == [name]


def test_writing_over_a_run_keeps_what_the_user_put_there(tmp_path):
    Store.create(tmp_path, HEADER).add(seen("torch/eager"))
    (tmp_path / "notes.txt").write_text("mine")
    assert Store.create(tmp_path, HEADER).get("family/layer", "torch/eager") is None
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_newer_format_and_a_damaged_run_are_refused(tmp_path):
    Store.create(tmp_path, HEADER).close()
    (tmp_path / "observations.sqlite").write_bytes(b"cut")
    with pytest.raises(UsageError, match="damaged or cut short"):
        Store.open(tmp_path)
    header = json.loads((tmp_path / "run.json").read_text())
    (tmp_path / "run.json").write_text(json.dumps(header | {"format": 99}))
    with pytest.raises(UsageError, match="Upgrade"):
        Store.open(tmp_path)


def test_a_run_that_is_being_written_is_neither_replaced_nor_resumed(tmp_path):
    live = Store.create(tmp_path, HEADER)
    live.add(seen("torch/eager"))
    for second in (lambda: Store.create(tmp_path, HEADER), Store.open(tmp_path).restart):
        with pytest.raises(UsageError, match="Another command is writing"):
            second()
    assert Store.open(tmp_path).get("family/layer", "torch/eager")
    live.close()
    Store.open(tmp_path).restart()
