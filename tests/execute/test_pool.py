"""What happens around a worker must not become a cell's verdict."""

import contextlib
import os
import signal
from pathlib import Path

import psutil
import pytest
from command_line import ROOT
from python_task import Evaluate

from conformance import environment
from conformance.errors import UsageError
from conformance.execute import logs
from conformance.execute.pool import Job, Limits, Pool


@pytest.fixture(scope="module")
def pool():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT / "tests"))
        with Pool(environment.find_keras(None), Limits()) as shared:
            yield shared


def ask(pool, expression, lane="lane", **options):
    return pool.gather([Job("numpy", lane, Evaluate(expression), **options)])[0]


@pytest.mark.slow
def test_a_task_that_changes_folder_does_not_move_the_next(pool, tmp_path, monkeypatch):
    start = ask(pool, "os.getpid(), os.getcwd()")
    ask(pool, "os.chdir('/')")
    monkeypatch.chdir(tmp_path)
    assert ask(pool, "print('hello') or (os.getpid(), os.getcwd())", log=Path("a.log")) == start
    assert (tmp_path / "a.log").read_text() == "hello\n"


@pytest.mark.slow
def test_a_noisy_task_keeps_the_start_and_the_end_of_its_log(pool, tmp_path):
    ask(pool, "print('start', 'x' * 10**7, 'end')", log=(log := tmp_path / "a.log"))
    assert log.stat().st_size <= logs.MOST_BYTES
    assert log.read_text().startswith("start")
    assert log.read_text().endswith("end\n")


def test_many_noisy_logs_together_stay_near_the_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "_BUDGET", 2 * logs.MOST_BYTES)
    cap = logs.LogCap()
    for number in range(20):
        (log := tmp_path / "worker").write_bytes(b"x" * 10**6)
        cap.keep(log, tmp_path / str(number))
    assert sum(log.stat().st_size for log in tmp_path.iterdir()) < 3 * logs.MOST_BYTES


@pytest.mark.slow
@pytest.mark.parametrize(
    "expression",
    [
        "os.write(os.open('/dev/full', os.O_WRONLY), b'x')",
        "Failure('export', 'OSError', '[Errno 28] No space left on device')",
    ],
)
def test_a_full_disk_in_a_worker_is_neither_a_finding_nor_our_fault(expression, pool):
    with pytest.raises(UsageError, match="No space left"):
        ask(pool, expression)


@pytest.mark.slow
def test_a_killed_idle_worker_and_a_killed_nursery_are_replaced(pool):
    worker, nursery = ask(pool, "os.getpid(), os.getppid()")
    os.kill(worker, signal.SIGKILL)
    second, same_nursery = ask(pool, "os.getpid(), os.getppid()")
    assert (second != worker, same_nursery) == (True, nursery)
    os.kill(nursery, signal.SIGKILL)
    assert ask(pool, "os.getppid()", lane="other") not in (nursery, 1)
    orphan = psutil.Process(second)
    assert ask(pool, "os.abort()").kind == "crash"  # The orphan's end is still a verdict.
    with contextlib.suppress(psutil.NoSuchProcess):  # It may be reaped at any moment.
        assert orphan.status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)


def fake_keras(folder, source=""):
    (folder / "keras/src").mkdir(parents=True)
    (folder / "keras/src/version.py").write_text('__version__ = "3.1.0"\n')
    (folder / "keras/__init__.py").write_text(f'__version__ = "3.1.0"\n{source}')
    return folder


@pytest.mark.parametrize("spawn", ["", "1"])
def test_a_worker_that_imports_another_keras_stops_the_command(tmp_path, monkeypatch, spawn):
    search = [str(fake_keras(tmp_path / "other")), str(ROOT / "tests")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(search))
    monkeypatch.setenv("KERAS_CONFORMANCE_SPAWN", spawn)
    (tmp_path / "hollow/keras").mkdir(parents=True)
    for keras in (environment.find_keras(None), environment.Keras("3.1.0", tmp_path / "hollow")):
        with (
            Pool(keras, Limits()) as pool,
            pytest.raises(UsageError, match=r"3\.1\.0 from .*other"),
        ):
            ask(pool, "1")


def test_a_nursery_that_is_killed_every_time_is_not_replaced_for_ever(tmp_path):
    folder = fake_keras(tmp_path, "import os; os.kill(os.getpid(), 9)")
    with (
        Pool(environment.find_keras(str(folder)), Limits()) as pool,
        pytest.raises(UsageError, match="killed again and again"),
    ):
        ask(pool, "1")


def test_a_keras_folder_that_python_would_pass_over_is_refused(tmp_path):
    (fake_keras(tmp_path) / "keras/__init__.py").unlink()
    with pytest.raises(UsageError, match=r"__init__\.py is missing"):
        environment.find_keras(str(tmp_path))


@pytest.mark.parametrize("name", ["keras/__init__.py", "keras/src/ops.py"])
def test_a_half_written_release_in_the_cache_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setenv("KERAS_CONFORMANCE_CACHE", str(tmp_path))
    folder = fake_keras(tmp_path / "keras/3.1.0")
    (folder / "keras/src/ops.py").write_text("pass\n")
    (folder / "keras-3.1.0.dist-info").mkdir()
    (folder / "keras-3.1.0.dist-info/RECORD").write_text("keras/src/ops.py,sha256=x,5\n")
    assert environment.find_keras("3.1.0").folder == folder
    (folder / name).unlink()
    with pytest.raises(UsageError, match="Delete that folder"):
        environment.find_keras("3.1.0")


def test_a_cache_that_cannot_be_written_stops_an_install_and_no_compiler(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("KERAS_CONFORMANCE_CACHE", str(tmp_path / "file/cache"))
    with pytest.raises(UsageError, match="Set KERAS_CONFORMANCE_CACHE"):
        environment.find_keras("3.1.0")
    variables = environment.variables("torch", environment.Keras("3.1.0"), "/home-of-worker")
    assert variables["TORCHINDUCTOR_CACHE_DIR"] == "/home-of-worker/inductor"
