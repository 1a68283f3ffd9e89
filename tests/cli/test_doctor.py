import os

import pytest
from command_line import cli, without_tensorflow


@pytest.mark.slow
def test_a_package_that_is_installed_and_cannot_be_imported_is_explained(tmp_path):
    (tmp_path / "optree").mkdir()
    (tmp_path / "optree/__init__.py").write_text("raise OSError('libgone.so is missing')\n")
    variables = without_tensorflow(os.environ | {"PYTHONPATH": str(tmp_path)})
    said = cli("doctor", "--backend=numpy", env=variables).stdout
    assert "BROKEN: optree cannot be imported" in said and " works" not in said, said
    assert said.count("but cannot be imported:\n  OSError: libgone.so is missing") == 1, said
