"""`known renew` on a ledger of one's own. The runs are written by hand."""

import itertools
from dataclasses import replace

import pytest
from fake_observations import raises, right, seen, wrong
from fake_runs import write_run, zeros

from conformance import baseline
from conformance.cli.main import main
from conformance.explain.trials import Trials
from conformance.judge.stored_runs import judge_again
from conformance.ledger import files as ledger_files
from conformance.records.run_folder import Header
from conformance.releases import Sighting
from conformance.upkeep import pins

OLD = {"keras": "3.16.0", "torch": "2.13.0", "onnxruntime": "1.32.0"}
KERAS, TORCH = {"keras": "3.17.0"}, {"torch": "2.16.0"}
LEDGER = """format = 1

# Ours.
[[cause]]
id = "values"
title = "Wrong"
fault = "keras"
example = "made_up/first"
runner = "torch/onnx"
versions = {{ keras = ">=3.14" }}
{more}
[[cause.covers]]
cases = ["made_up/*"]
runners = {runners}
verdict = "wrong_value"

[[cause]]
id = "raises"
title = "Raises"
fault = "keras"
example = "made_up/loud"
runner = "torch/onnx"

[[cause.covers]]
cases = ["made_up/*"]
runners = ["torch/onnx"]
verdict = "error"
error = "bad"
"""


def error(words):
    return lambda sizes: raises(words)


def other(sizes):
    return -right(sizes)


BEFORE = {"first": wrong, "second": wrong, "sound": right, "loud": error("bad axis")}


class Project:
    def __init__(self, folder, capsys, more="", runners='["torch/onnx"]'):
        self.folder, self._capsys, self._numbers = folder, capsys, itertools.count()
        self.ledger = folder / "mine.toml"
        self.ledger.write_text(LEDGER.format(more=more, runners=runners))
        self.record(self.run({}))

    def run(self, moved, **changes):
        cells = {}
        for name, gives in (BEFORE | changes).items():
            if gives:
                cells[f"made_up/{name}", "torch/eager"] = zeros if gives is zeros else right
                cells[f"made_up/{name}", "torch/onnx"] = gives
        return write_run(self.folder / f"run{next(self._numbers)}", cells, versions=OLD | moved)

    def record(self, run, *flags):
        assert main(["known", "record", str(run.folder), f"--known={self.ledger}", *flags]) == 0

    def files(self):
        return [file.read_bytes() for file in (self.ledger, *self.folder.glob("mine.record/*"))]

    def renew(self, run, *flags):
        """The exit code and the report. A renewal that stops must have changed nothing."""
        before = self.files()
        self._capsys.readouterr()
        flags = [f"--known={self.ledger}", f"--out={self.folder / 'out'}", "--repros=0", *flags]
        code = main(["known", "renew", str(run.folder), *flags])
        assert code == 0 or self.files() == before
        return code, "".join(self._capsys.readouterr())

    def entry(self, name):
        return ledger_files.load([self.ledger]).entry(name)

    def is_red(self, run):
        return any(result.is_new for result in judge_again(run, ledger_files.load([self.ledger])))


@pytest.fixture(autouse=True)
def small_built_in_ledger(monkeypatch):
    """Each command would read all of it, and none of it is about these cases."""
    smallest = min(ledger_files.BUILT_IN, key=lambda file: file.stat().st_size)
    monkeypatch.setattr(ledger_files, "BUILT_IN", [smallest])


@pytest.fixture
def project(tmp_path, capsys):
    return Project(tmp_path, capsys)


@pytest.mark.parametrize(
    ("moved", "versions"),
    [(KERAS, {"keras": ">=3.14,<3.17"}), (TORCH, {"keras": ">=3.14", "torch": "<2.16"})],
)
def test_a_fix_closes_its_entry_and_a_second_renewal_changes_nothing(project, moved, versions):
    run = project.run(moved, first=right, second=right, loud=error("bad rank"))
    assert project.renew(run)[0] == 0
    assert project.entry("values").versions == versions
    assert "# Ours.\n" in project.ledger.read_text()
    files = project.files()
    assert "Nothing changes" in project.renew(run)[1] and project.files() == files
    assert not project.is_red(run)
    assert not project.is_red(project.run({})), "the release before"
    assert project.is_red(project.run(moved, loud=error("bad rank"))), "the fault is back"
    assert project.is_red(project.run(moved, first=right, second=right)), "other words again"


@pytest.mark.parametrize(
    ("code", "day", "exit_code"), [("mended", 2, 0), ("first", 2, 1), ("older", 1, 1)]
)
def test_a_cell_gives_way_only_to_a_later_run_of_other_code(project, code, day, exit_code):
    def run(name, gives, code, day):
        cells = {("other/one", "torch/eager"): right, ("other/one", "torch/onnx"): gives}
        return write_run(project.folder / name, cells, day=day, versions=OLD, code=code)

    whole, again = run("whole", wrong, "first", 3 - day), run("again", right, code, day)
    flags = [f"--known={project.ledger}", f"--out={project.folder / 'out'}", "--repros=0"]
    assert main(["known", "renew", str(again.folder), str(whole.folder), *flags]) == exit_code


def test_of_two_packages_the_one_that_brings_the_fault_back_bounds_it(project, monkeypatch):
    def look(trials, stack, questions):
        return [Sighting.FAULT if "onnxruntime==1.32.0" in stack.packages else Sighting.PASS]

    monkeypatch.setattr(Trials, "look", look)
    run = project.run(KERAS | {"onnxruntime": "1.33.1"}, first=right, second=right)
    assert project.renew(run)[0] == 0
    assert project.entry("values").versions == {"keras": ">=3.14", "onnxruntime": "<1.33.1"}


def test_an_entry_that_another_fault_hides_is_closed_only_on_request(project):
    run = project.run(KERAS, first=error("bad news"), second=right)
    code, report = project.renew(run, "--accept=raises")
    assert code == 1 and "another fault may hide it" in report
    assert project.renew(run, "--accept=raises", "--accept=values")[0] == 0
    assert project.entry("values").versions == {"keras": ">=3.14,<3.17"}


def test_a_partial_fix_is_recorded_and_moves_the_example(project):
    assert project.renew(project.run(KERAS, first=right))[0] == 0
    assert project.entry("values").example == "made_up/second"
    assert not project.entry("values").fixed_in
    assert project.is_red(project.run(KERAS))


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"sound": wrong}, "values"),
        ({"sound": error("bad news")}, "raises"),
        ({"second": other}, "values"),
        ({"added": wrong}, "values"),
        ({"sound": zeros}, "unjudged"),
    ],
)
def test_what_a_cover_would_hide_stops_it_by_name_until_it_is_accepted(project, change, name):
    run = project.run(KERAS, **change)
    code, report = project.renew(run, "--accept=another")
    assert code == 1 and f"- `{name}`: " in report and f"made_up/{next(iter(change))}" in report
    assert project.renew(run, f"--accept={name}")[0] == 0
    assert project.renew(run)[0] == 0 and not project.is_red(run)


def test_a_failure_without_an_entry_gets_a_draft_and_cannot_be_accepted(project):
    run = project.run(KERAS, sound=error("unheard of"))
    assert project.renew(run, "--accept=*")[0] == 1
    draft = (project.folder / "out/drafts.toml").read_text().removeprefix("format = 1")
    project.ledger.write_text(project.ledger.read_text() + draft)
    assert project.renew(run)[0] == 0 and not project.is_red(run)
    assert not (project.folder / "out/drafts.toml").exists()


@pytest.mark.parametrize("more", ["repeats = false", "every_cpu = false"])
def test_a_pass_closes_no_entry_that_may_pass_by_chance(tmp_path, capsys, more):
    project = Project(tmp_path, capsys, more)
    assert project.renew(project.run(KERAS, first=right, second=right))[0] == 0
    assert not project.entry("values").fixed_in and not project.is_red(project.run(KERAS))


@pytest.mark.parametrize("there", [other, right])
def test_another_cpus_marks_stay_while_the_cell_does_not_change(project, there):
    project.record(project.run({}, second=there), "--add")
    assert project.renew(project.run(KERAS, second=there))[0] == 0
    assert not project.is_red(project.run(KERAS))


def test_an_entry_that_spans_backends_is_not_bounded_by_one_of_them(tmp_path, capsys):
    project = Project(tmp_path, capsys, runners='["torch/onnx", "jax/onnx"]')
    code, report = project.renew(project.run(TORCH, first=right, second=right))
    assert code == 1 and "it also covers jax/onnx. Split it" in report


def test_an_example_that_passes_with_nothing_moved_needs_a_person(project):
    code, report = project.renew(project.run({}, first=right, second=right))
    assert code == 1 and "no package has moved" in report


@pytest.mark.parametrize(("moved", "code"), [(TORCH, 1), ({"tf2onnx": "9.0"}, 0)])
def test_lacking_cells_stop_it_if_their_runner_uses_what_moved(project, moved, code):
    found, report = project.renew(project.run(moved, second=None))
    assert found == code and "lack 1 cell of torch/onnx" in report


def test_a_runner_whose_package_is_missing_counts_as_lacking(project):
    absent = raises("no onnx", "export", "not_installed")
    gives = {
        name: seen("torch/onnx", case=f"made_up/{name}", failure=absent, inherited=True)
        for name in BEFORE
    }
    code, report = project.renew(project.run(KERAS, **gives))
    assert code == 1 and "lack 4 cells of torch/onnx" in report


def test_a_nightly_build_is_refused(project):
    code, said = project.renew(project.run({"keras": "3.17.0.dev2027010103"}))
    assert code == 2 and "nightly build" in said


@pytest.mark.parametrize("action", ["record", "renew"])
def test_nothing_writes_to_the_data_of_a_wheel(tmp_path, monkeypatch, capsys, action):
    monkeypatch.setattr(baseline, "IS_CHECKOUT", False)
    run = write_run(tmp_path / "run", {("made_up/first", "torch/eager"): right})
    assert main(["known", action, str(run.folder)]) == 2
    assert "part of the installed package" in capsys.readouterr().err


def test_pins_follow_the_runs_and_a_job_that_holds_a_package_back_makes_a_range():
    text = (
        "# Pins.\njaxlib==0.1\nlite>=2.3,<=2.4  # Why.\nruff==1\ntensorflow-cpu==2.1\ntorch==2.1\n"
    )
    versions = {"lite": "2.4", "tensorflow": "2.1", "torch": "2.1+cpu"}
    main_run = Header(0, versions, "Linux, Python 3.11.7", "", dependencies={"jaxlib": "0.1"})
    assert pins.constraints(text, [main_run]) == text
    newer = replace(main_run, versions=versions | {"tensorflow": "2.2", "torch": "2.6"})
    apart = replace(main_run, versions={"torch": "2.4"}, dependencies={"jaxlib": "0.1"})
    assert pins.constraints(text, [newer, apart]) == text.replace("cpu==2.1", "cpu==2.2").replace(
        "torch==2.1", "torch>=2.4,<=2.6"
    )
    later = replace(main_run, platform="Linux, Python 3.13.1", dependencies={"jaxlib": "0.2"})
    assert 'jaxlib==0.2; python_version >= "3.13"\n' in (moved := pins.constraints(text, [later]))
    assert pins.constraints(moved, [later]) == moved
