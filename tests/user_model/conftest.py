import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from command_line import without_tensorflow

from conformance.execute.pool import Limits
from conformance.execute.suite import open_setup
from conformance.ledger import files as ledger_files
from conformance.user_model import run_check
from conformance.user_model.example import Example, read_example
from conformance.user_model.input_files import find_source
from conformance.user_model.prepare import prepare
from conformance.user_model.request import Request


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A user's folder, with models.py and the files that it saves."""
    folder = tmp_path_factory.mktemp("my modèles")
    shutil.copy(Path(__file__).with_name("models.py"), folder)
    env = without_tensorflow() | {"KERAS_BACKEND": "torch"}
    subprocess.run([sys.executable, "models.py"], cwd=folder, env=env, check=True)
    return folder


@pytest.fixture(scope="module")
def workers():
    """All of a module's tests share them."""
    with open_setup(
        None, Limits(), "cpu", (), ledger_files.load(ledger_files.BUILT_IN), 0
    ) as setup:
        yield setup


@pytest.fixture(scope="module")
def checker(workers, tmp_path_factory):
    """Checks models on torch."""

    def check(model, example=None, labels=None, min_agreement=None, **options):
        folder = tmp_path_factory.mktemp("check")
        rows = read_example(example, 1, folder) if example else Example()
        request = Request(
            find_source(str(model), [], False, 1),
            str(model),
            **{"backends": ["torch"], "reference": "torch", "blames": False} | options,
            example=rows.judged_by(labels, [], min_agreement),
        )
        (staging := folder / "staging").mkdir()
        profile = prepare(request, workers, staging)
        return run_check.check(request, profile, workers, staging, folder / "run")

    return check
