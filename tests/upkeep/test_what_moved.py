"""A red night names what moved. The trials are answered by hand, but for the last test."""

from dataclasses import replace

import pytest
from command_line import case_folder, cli
from packaging.version import Version

from conformance.paths import Runner
from conformance.records.run_folder import Header
from conformance.releases import Sighting, settle
from conformance.upkeep.what_moved import Earlier, inquire

THEN = Header(0, {"keras": "3.1.0", "onnxruntime": "0.1", "torch": "0.1", "tf2onnx": "0.1"}, "", "")
BOTH = {"keras": "3.2.0", "onnxruntime": "0.5"}


def told(fails, moved=(), **header):
    """`fails` gets the versions of a trial. Returns the answer, and how many trials it took."""
    now, stacks = replace(THEN, versions=THEN.versions | dict(moved), **header), []

    def look(stack, _):
        stacks.append(stack)
        seen = fails({"keras": stack.keras} | dict(p.split("==") for p in stack.packages))
        return [{True: Sighting.FAULT, False: Sighting.PASS, None: Sighting.UNFIT}[seen]]

    def releases(name, is_build):
        return [Version(f"0.{minor}") for minor in range(9)]

    earlier = Earlier("the night before", THEN.versions, (), THEN)
    inquiry = inquire(Runner("torch", "onnx"), now, earlier, releases)
    return dict(settle({0: inquiry}, look))[0], len(stacks)


def test_of_two_packages_the_one_that_broke_it_is_named_with_its_first_bad_release():
    moved, _ = told(lambda at: at["onnxruntime"] >= "0.3", BOTH)
    assert (moved.package, moved.first_bad) == ("onnxruntime", ("0.3",))
    assert "github.com/microsoft/onnxruntime/issues" in moved.sentences
    assert told(lambda at: at["keras"] == "3.2.0", BOTH)[0].first_bad == ("3.2.0",)


@pytest.mark.parametrize(
    ("fails", "header", "words"),
    [
        (lambda at: at["keras"] > "3.1.0" or at["onnxruntime"] > "0.1", {}, "only with several"),
        (lambda at: True, {"code": "b"}, "This tool or its cases"),
        (lambda at: True, {"processor": "Another"}, "The machine"),
        (lambda at: False, {"code": "b", "processor": "Another"}, "The machine, or chance"),
        (lambda at: True, {}, "No package that has moved"),
        (lambda at: at["onnxruntime"] > "0.1" or None, {"code": "b"}, "tried with onnxruntime"),
        (lambda at: None, {}, "cannot be tried here"),
    ],
)
def test_no_package_is_blamed_unless_putting_it_back_helps(fails, header, words):
    moved, _ = told(fails, BOTH, **header)
    assert words in moved.sentences and not moved.package


def test_a_package_that_the_runner_does_not_use_is_not_tried():
    moved, trials = told(lambda at: True, {"tf2onnx": "0.2"}, code="b")
    assert moved.words.startswith("This tool") and trials == 0


CASES = """
@case(x=Tensor("batch", 4), formula=lambda x: x)
def broken_lately(x):
    return layers.Identity()(x) * (1.0 if keras.__version__ < "3.15.1" else 2.0)
"""


@pytest.mark.slow
def test_a_real_night_names_the_release_in_its_summary_and_its_repro(tmp_path):
    flags = ["--cases", case_folder(tmp_path, CASES), "--backend=numpy", "--path=eager"]
    before = cli("run", *flags, "--keras=3.15.0", "--out", tmp_path / "monday")
    assert before.returncode == 0, before.stderr
    flags += ["--shards=1", "--before", tmp_path / "monday", "--out", tmp_path / "tuesday"]
    done = cli("night", *flags)
    assert done.returncode == 1 and "first bad release is Keras 3.15.1" in done.stdout
    (issue,) = tmp_path.glob("tuesday/repros/*/issue.md")
    for file in (issue, tmp_path / "tuesday/site/summary.md"):
        assert "first bad release is Keras 3.15.1" in file.read_text()
        assert "keras-team/keras/issues" in file.read_text()
