import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from command_line import without_tensorflow


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A user's folder, with models.py and the files that it saves."""
    folder = tmp_path_factory.mktemp("my modèles")
    shutil.copy(Path(__file__).with_name("models.py"), folder)
    env = without_tensorflow() | {"KERAS_BACKEND": "torch"}
    subprocess.run([sys.executable, "models.py"], cwd=folder, env=env, check=True)
    return folder
