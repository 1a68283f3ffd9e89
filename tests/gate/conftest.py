"""A git checkout of the installed Keras, to edit."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import pytest
from command_line import cli


class Checkout:
    def __init__(self, folder):
        self.folder = folder

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, "-C", self.folder, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def edit(self, file, old, new):
        file = self.folder / "keras" / file
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new, 1))

    def judge(self, out, *flags, base="HEAD", backend="numpy"):
        where = ["--keras", self.folder, f"--changed={base}", "--out", out]
        return cli("run", f"--backend={backend}", "--jobs=1", *where, *flags)


@pytest.fixture(scope="session")
def committed(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("checkout"))
    installed = Path(importlib.util.find_spec("keras").origin).parent
    shutil.copytree(
        installed, checkout.folder / "keras", ignore=shutil.ignore_patterns("__pycache__")
    )
    for command in (["init"], ["add", "."], ["commit", "-m", "Base"], ["tag", "start"]):
        checkout.git(*command)
    return checkout


@pytest.fixture
def checkout(committed):
    yield committed
    committed.git("checkout", "--force", "--detach", "start")
