"""`run --resume` keeps the cells of every case file that an edit does not reach."""

import pytest

from conformance.cases.case_files import CaseSource, built_in_folders
from conformance.cases.case_imports import depending_on

FILES = {
    "_top.py": "",
    "alone.py": "import numpy",
    "family/__init__.py": "",
    "family/_helper.py": "from .._top import *",
    "family/by_name.py": "from ._helper import thing",
    "family/by_module.py": "from . import _helper, _gone",
    "other/late.py": "def formula():\n    from ..family.by_name import thing",
    "other/built_in.py": "import conformance.layers._windows",
    "_unused.py": "not Python at all",
}
BUILT_IN = next(iter(built_in_folders()))


@pytest.mark.parametrize(
    ("edited", "reached"),
    [
        ("alone.py", {"alone"}),
        ("_top.py", {"by_name", "by_module", "late"}),
        ("family/__init__.py", {"by_name", "by_module", "late"}),
        ("family/by_name.py", {"by_name", "late"}),
        ("family/_gone.py", {"by_module"}),
        (BUILT_IN / "_windows.py", {"built_in"}),
        ("_unused.py", set()),
    ],
)
def test_an_edit_reaches_the_files_that_import_it(tmp_path, edited, reached):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    found = depending_on({tmp_path / edited}, [CaseSource(str(tmp_path))])
    assert {file.stem for file in found} == reached
