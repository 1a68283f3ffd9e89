import subprocess
import sys
from xml.etree import ElementTree

import pytest
from command_line import case_folder, without_tensorflow

CASES = """
@case(x=Tensor("batch", 3), vary={"factor": [2, 3, 4, 5]}, formula=lambda x: x * 2)
def scaled(x, factor):
    return x * factor
"""
LEDGER = """format = 1
[[cause]]
id = "thrice"
title = "Three is not two"
fault = "keras"
example = "mine/scaled[factor=3]"
runner = "numpy/eager"
covers = [{ cases = ["mine/scaled[factor=3]"], runners = ["*"], verdict = "wrong_value" }]
"""


def pytest_in(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments]
    variables = without_tensorflow()
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)


@pytest.mark.slow
def test_each_cell_is_a_test_and_a_known_cause_is_an_xfail(tmp_path):
    case_folder(tmp_path, CASES)
    (tmp_path / "known.toml").write_text(LEDGER)
    flags = ["--conformance", "--conformance-backend=numpy", "--conformance-known=known.toml"]
    done = pytest_in(
        tmp_path,
        "mine",
        *flags,
        "-k",
        "eager and not 5 and not 16 and not static and not small and not large",
        "--junitxml=out.xml",
    )
    assert "1 failed, 1 passed" in done.stdout and "1 xfailed" in done.stdout, done.stdout
    assert "NEW  wrong_value  numpy/eager  mine/scaled[factor=4]" in done.stdout
    assert len(list(ElementTree.parse(tmp_path / "out.xml").iter("testcase"))) == 3


def test_a_project_that_does_not_use_it_imports_nothing_for_it(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys\n"
        "def test_it():\n"
        "    ours = {name for name in sys.modules if name.startswith('conformance')}\n"
        "    assert ours == {'conformance', 'conformance.pytest_plugin'}\n"
    )
    assert pytest_in(tmp_path).returncode == 0


NOTES_EACH_RUN = """
from conformance.execute.suite import Suite

def run(self, cells, run=Suite.run):
    with open("ran", "a") as file:
        file.writelines(f"{case.id}\\n" for case, _ in cells)
    return run(self, cells)

Suite.run = run
"""


@pytest.mark.slow
def test_under_xdist_each_cell_runs_once(tmp_path):
    case_folder(tmp_path, CASES)
    (tmp_path / "conftest.py").write_text(NOTES_EACH_RUN)
    flags = ["--conformance", "--conformance-backend=numpy", "--conformance-path=eager"]
    done = pytest_in(
        tmp_path,
        "mine",
        *flags,
        "-k",
        "not 16 and not static and not small and not large",
        "--numprocesses=2",
    )
    assert "3 failed, 1 passed" in done.stdout, done.stdout
    assert len(ran := (tmp_path / "ran").read_text().split()) == len(set(ran)) == 4


@pytest.mark.slow
@pytest.mark.parametrize(("factor", "summary"), [("3", "1 failed"), ("0", "No cell was judged")])
def test_a_file_named_like_a_test_is_judged_and_nothing_judged_is_no_success(
    tmp_path, factor, summary
):
    formula = "2 * x" if factor == "3" else "0 * x"
    source = f"@case(x=Tensor('batch', 3), formula=lambda x: {formula})\n"
    source += f"def it(x):\n    return x * {factor}"
    folder = case_folder(tmp_path, source)
    (folder / "things.py").rename(folder / "test_things.py")
    flags = ["--conformance-backend=numpy", "--conformance-path=eager", "--conformance-tier=smoke"]
    done = pytest_in(tmp_path, "--conformance", "mine", *flags)
    assert done.returncode == 1 and summary in done.stdout, done.stdout
