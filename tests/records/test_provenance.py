"""`--resume` and `merge` trust the code digest to change with all that decides an observation."""

import shutil

import pytest
from command_line import ROOT

from conformance import environment
from conformance.cases.case_files import CaseSource
from conformance.records import provenance


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """The digest is taken of a copy of the package, so that a test can edit it."""
    ignore = shutil.ignore_patterns("__pycache__", "known")
    package = shutil.copytree(ROOT / "conformance", tmp_path / "conformance", ignore=ignore)
    monkeypatch.setattr(provenance, "_PACKAGE", package)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/things.py").touch()
    return tmp_path


@pytest.mark.parametrize(
    ("file", "changes"),
    [
        ("conformance/worker/laws.py", True),
        ("conformance/user_model/worker/load_model.py", True),
        ("conformance/cases/sizes.py", True),
        ("mine/things.py", True),
        ("conformance/report/terminal.py", False),
    ],
)
def test_the_digest_changes_with_a_file_that_can_change_an_observation(copy, file, changes):
    arguments = [CaseSource(str(copy / "mine"))], environment.find_keras(None)
    before = provenance.code_digest(*arguments)
    (copy / file).write_bytes((copy / file).read_bytes() + b"EDITED = True\n")
    assert (provenance.code_digest(*arguments) != before) == changes
