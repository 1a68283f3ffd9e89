"""`--device cuda`, with the backends' answers to "do you see a GPU?" given by hand."""

import pytest

from conformance import environment
from conformance.cli.main import main
from conformance.errors import UsageError
from conformance.execute import devices
from conformance.execute.pool import Pool
from conformance.records.observation import Failure
from conformance.tasks import SEES_GPU


@pytest.fixture
def sees(monkeypatch):
    answers = {"jax": False, "tensorflow": Failure("load", "OSError", "no library"), "torch": True}

    def gather(pool, jobs):
        assert all(job.task == SEES_GPU for job in jobs)
        return [answers[job.backend] for job in jobs]

    monkeypatch.setattr(devices, "check_driver", lambda: None)
    monkeypatch.setattr(Pool, "gather", gather)
    monkeypatch.setattr(environment, "installed_backends", lambda: ["numpy", *answers])
    return answers


def test_with_no_backend_named_those_that_see_no_gpu_are_left_out(sees, capsys):
    assert devices.choose_backends("cuda", []) == ["numpy", "torch"]
    assert capsys.readouterr().err.splitlines() == [
        f"--device cuda: {name} sees no GPU, and is left out." for name in ("jax", "tensorflow")
    ]
    sees["torch"] = False
    with pytest.raises(UsageError, match="no installed backend"):
        devices.choose_backends("cuda", [])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --backend=torch --backend=jax", "jax sees no GPU. Install"),
        ("explore --backend=jax", "jax sees no GPU. Install"),
        ("repro core/dense --runner=jax/eager", "jax sees no GPU. Install"),
        ("run --path=keras_file[from=jax]", "jax, which writes the file of"),
        ("run --backend=numpy", "is for the backends"),
    ],
)
def test_a_backend_that_is_named_must_see_one(sees, capsys, tmp_path, command, message):
    assert main([*command.split(), "--device=cuda", f"--out={tmp_path / 'out'}"]) == 2
    assert message in capsys.readouterr().err
