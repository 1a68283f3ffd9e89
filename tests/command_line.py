"""Runs the installed command as a user would."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

COMMAND = [str(Path(sys.executable).with_name("keras-conformance"))]
ROOT = Path(__file__).parent.parent
HEAD = """\
import keras
import numpy as np
from keras import layers, ops

from conformance import Dim, Lazy, Tensor, case, values
"""


def cli(*arguments, cwd=None, env=None):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=env, timeout=900)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def refused(*arguments, **options):
    """The one message of a command that must exit 2."""
    done = cli(*arguments, **options)
    assert done.returncode == 2, done.stdout + done.stderr
    assert done.stderr.count("error: ") == 1
    return done.stderr


def case_folder(parent, source, name="mine"):
    folder = parent / name
    folder.mkdir()
    (folder / "things.py").write_text(HEAD + textwrap.dedent(source))
    return folder


def results(run):
    lines = map(json.loads, (run / "results.jsonl").read_text().splitlines())
    return {(line["case"], line["runner"]): line for line in lines}
