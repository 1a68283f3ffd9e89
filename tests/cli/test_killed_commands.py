"""A command that is stopped leaves no process, and no file that the next one does not clear."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from command_line import COMMAND, cli

from conformance.scratch import Scratch

KILLED = """
import os, pathlib, sys
from conformance.scratch import Scratch
for parent in sys.argv[1:]:
    (Scratch(pathlib.Path(parent)).path / "example.npz").touch()
os.kill(os.getpid(), 9)
"""


def test_a_later_command_clears_only_what_a_dead_one_of_ours_left(tmp_path):
    temporary, cache = tmp_path / "tmp", tmp_path / "cache"
    for folder in (temporary / ".conformance-mine", cache / "keras"):
        folder.mkdir(parents=True)
    (temporary / ".conformance-mine/owner").write_text("me")
    with Scratch(temporary) as live:
        subprocess.run([sys.executable, "-P", "-c", KILLED, temporary, cache / "keras"])
        assert len(list(tmp_path.rglob("example.npz"))) == 2
        env = os.environ | {"TMPDIR": str(temporary), "KERAS_CONFORMANCE_CACHE": str(cache)}
        cli("diff", "a", "b", env=env)
        assert {f.name for f in temporary.iterdir()} == {".conformance-mine", live.path.parent.name}
    assert list((cache / "keras").iterdir()) == []


def test_a_killed_night_ends_its_run_and_the_workers(tmp_path):
    (tmp_path / "keras/src").mkdir(parents=True)
    (tmp_path / "keras/src/version.py").write_text('__version__ = "3.1.0"\n')
    hangs = f"import time; open({str(tmp_path / 'started')!r}, 'w'); time.sleep(600)"
    (tmp_path / "keras/__init__.py").write_text(hangs)
    flags = ["--backend=numpy", f"--keras={tmp_path}", f"--out={tmp_path / 'night'}"]
    night = subprocess.Popen([*COMMAND, "night", *flags])
    while not (tmp_path / "started").exists():
        assert night.poll() is None
        time.sleep(0.05)
    family = psutil.Process(night.pid).children(recursive=True)
    night.kill()
    night.wait()
    deadline = time.monotonic() + 60
    while left := [process for process in family if is_running(process)]:
        assert time.monotonic() < deadline, left
        time.sleep(0.05)
    assert len(family) >= 3


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_ctrl_c_while_the_command_is_still_loading_exits_130(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import signal, sys\n"
        "sys.addaudithook(lambda event, args: event == 'import' and args[0] == 'msgspec'"
        " and signal.raise_signal(signal.SIGINT))\n"
    )
    done = subprocess.run(
        [*COMMAND, "doctor"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_standard_output_on_a_full_disk_exits_2():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, "known", "list"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1), done.stderr
