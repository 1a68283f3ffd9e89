"""Runs the installed command as a user would."""

import json
import os
import re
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


def without_tensorflow(env=None):
    env = env or os.environ
    search = [env.get("PYTHONPATH"), str(ROOT / "tests/without_tensorflow")]
    return {**env, "PYTHONPATH": os.pathsep.join(filter(None, search))}


def _may_need_tensorflow(arguments):
    """Some built-in cases need it on every backend. The tests' own models do not."""
    text = " ".join(map(str, arguments))
    backends = set(re.findall(r"--(?:backend|runner)[= ](\w+)", text))
    is_own = re.search(r"^(check|export) |--cases|^repro (mine|model)/", text)
    return not (is_own and backends and backends <= {"numpy", "torch"} and "from=" not in text)


def cli(*arguments, cwd=None, env=None):
    command = [*COMMAND, *map(str, arguments)]
    env = env if _may_need_tensorflow(arguments) else without_tensorflow(env)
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
