"""`export` replaces only what it can prove to be an earlier export."""

import json
import os

import pytest

from conformance.errors import UsageError
from conformance.user_model.exporting.destination import Destination

FILES = {
    "onnx": ("model.onnx", ["model.onnx", "model.onnx.data"]),
    "openvino": ("model.xml", ["model.xml", "model.bin"]),
    "saved_model": ("saved", ["saved/saved_model.pb", "saved/assets/words.txt"]),
}


def put(file, text="the user's"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def export(folder, format, text, meanwhile=lambda: None):
    name, parts = FILES[format]
    (out := folder / "out").mkdir(exist_ok=True)
    destination = Destination(out / name, format, [])
    for part in parts:
        put(folder / "work" / part, text)
    meanwhile()
    record = {"tool": "keras-conformance", "files": destination.hashes(folder / "work" / name)}
    destination.write(folder / "work" / name, json.dumps(record).encode())


@pytest.mark.parametrize("format", FILES)
def test_an_earlier_export_is_replaced(tmp_path, format):
    export(tmp_path, format, "first")
    export(tmp_path, format, "second")
    assert {(tmp_path / "out" / part).read_text() for part in FILES[format][1]} == {"second"}


@pytest.mark.parametrize("when", ["before", "after an export", "during the search"])
@pytest.mark.parametrize(
    ("format", "name"),
    [(format, name) for format, (own, parts) in FILES.items() for name in (*parts, f"{own}.json")],
)
def test_a_file_of_the_users_is_never_lost(tmp_path, format, name, when):
    theirs = tmp_path / "out" / name
    if when == "after an export":
        export(tmp_path, format, "first")
    if when != "during the search":
        put(theirs)
    with pytest.raises(UsageError, match="would be lost"):
        export(tmp_path, format, "second", lambda: put(theirs))
    assert theirs.read_text() == "the user's"


def test_a_link_and_a_read_only_export_are_refused(tmp_path):
    export(tmp_path, "onnx", "first")
    (tmp_path / "latest.onnx").symlink_to(file := tmp_path / "out/model.onnx")
    with pytest.raises(UsageError, match="is a link"):
        Destination(tmp_path / "latest.onnx", "onnx", [])
    file.chmod(0o444)
    with pytest.raises(UsageError, match="read-only"):
        Destination(file, "onnx", [])


def test_a_record_without_hashes_vouches_only_for_a_file_that_is_older(tmp_path):
    put(file := tmp_path / "model.onnx")
    put(record := tmp_path / "model.onnx.json", '{"tool": "keras-conformance"}')
    os.utime(file, (0, 0))
    Destination(file, "onnx", [])
    os.utime(file, (0, record.stat().st_mtime + 1))
    with pytest.raises(UsageError, match="would be lost"):
        Destination(file, "onnx", [])
