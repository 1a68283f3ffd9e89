import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from command_line import COMMAND, case_folder, cli, results

from conformance.records.run_folder import Store

UNRULY = """
import ctypes, os, time

class Unruly(layers.Layer):
    def __init__(self, how, **kwargs):
        super().__init__(**kwargs)
        self.how = how

    def compute_output_shape(self, shape):
        return shape

    def call(self, x):
        os.write(1, b"native noise")
        if self.how == "segfault":
            ctypes.string_at(0)
        if self.how == "memory":
            self.hoard = np.ones(2**28)
        if self.how in ("hang", "memory"):
            open(os.environ.get("HANGING", os.devnull), "w").close()
            time.sleep(600)
        return x * 2

@case(x=Tensor("batch", 3), vary={"how": ["well", "segfault", "hang", "memory", "fine"]},
      formula=lambda x: x * 2)
def unruly(x, how):
    return Unruly(how)(x)
"""
EAGER = ["--backend", "numpy", "--path", "eager", "--jobs", "1", "--no-confirm"]


def ids(*ways):
    return [f"mine/unruly[how={how}]" for how in ways]


@pytest.mark.slow
def test_a_cell_that_kills_its_worker_gets_a_verdict_and_the_run_goes_on(tmp_path):
    folder, out = case_folder(tmp_path, UNRULY), tmp_path / "run"
    chosen = ids("segfault", "hang", "memory", "fine")
    done = cli(
        "run", *chosen, *EAGER, "--cases", folder, "--out", out, "--timeout", 15, "--memory", 1.8
    )
    found = [results(out)[name, "numpy/eager"] for name in chosen]
    assert [cell["verdict"] for cell in found] == ["crash", "timeout", "crash", "pass"]
    assert "SIGSEGV" in found[0]["findings"][0]["detail"]
    assert "memory" in found[2]["findings"][0]["detail"]
    assert done.returncode == 1
    assert "native noise" not in done.stdout + done.stderr
    assert any("native noise" in log.read_text() for log in out.glob("logs/*/*fine*"))


@pytest.mark.slow
@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_no_worker_and_a_folder_that_can_be_read(tmp_path, stop, code):
    folder, out, flag = case_folder(tmp_path, UNRULY), tmp_path / "run", tmp_path / "hanging"
    process = subprocess.Popen(
        [*COMMAND, "run", *ids("fine", "hang"), *EAGER, "--cases", folder, "--out", out],
        env=os.environ | {"HANGING": str(flag)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    # The first result must reach the disk although the second cell never answers.
    while not (flag.exists() and results(out)):
        assert process.poll() is None
        time.sleep(0.1)
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(stop)
    assert process.wait(30) == code
    _, left = psutil.wait_procs(family, timeout=5)
    assert len(family) >= 3
    assert [p for p in left if p.status() != psutil.STATUS_ZOMBIE] == []
    assert [cell["verdict"] for cell in results(out).values()] == ["pass"]
    assert not Store.open(out).header.complete


@pytest.mark.slow
def test_workers_also_start_without_forking_a_framework(tmp_path):
    folder, env = case_folder(tmp_path, UNRULY), os.environ | {"KERAS_CONFORMANCE_SPAWN": "1"}
    done = cli("run", *ids("fine"), *EAGER, "--cases", folder, "--out", tmp_path / "run", env=env)
    assert done.returncode == 0
    assert "1 pass" in done.stdout


def test_the_controller_imports_no_framework():
    code = (
        "import sys, conformance.cli.main, conformance.paths as p; p.all_paths();"
        "print(sorted({'keras', 'jax', 'torch', 'tensorflow', 'onnx'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True).strip() == "[]"
