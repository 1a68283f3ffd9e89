"""A package that has dropped a name is a finding, and never a crash of this tool."""

import os

import pytest
from command_line import case_folder, cli, results

from conformance import environment, packages

DROPPING = """
import importlib.abc, importlib.util, os, sys

class Dropper(importlib.abc.MetaPathFinder):
    def find_spec(self, name, path, target=None):
        if name == "conformance.worker.observe":
            for each in os.environ["DROPPED"].split():
                module, _, attribute = each.rpartition(".")
                delattr(importlib.import_module(module), attribute)

sys.meta_path.insert(0, Dropper())
"""
CASES = """
@case(x=Tensor("batch", 3), formula=lambda x: 2 * x)
def doubled(x):
    return x * 2
"""


def run(folder, dropped, *paths):
    (folder / "sitecustomize.py").write_text(DROPPING)
    env = os.environ | {"PYTHONPATH": str(folder), "DROPPED": dropped}
    flags = ["--backend=torch", "--require", *(f"--path={path}" for path in paths)]
    done = cli(
        "run",
        "mine/doubled",
        *flags,
        "--cases",
        case_folder(folder, CASES),
        "--out",
        folder / "r",
        env=env,
    )
    return done, {runner: line["verdict"] for (_, runner), line in results(folder / "r").items()}


@pytest.mark.slow
def test_a_retired_path_is_unavailable_and_require_accepts_it(tmp_path):
    done, verdicts = run(tmp_path, "torch.jit.trace", "eager", "jit_trace", "ts2ep")
    assert verdicts == {
        "torch/eager": "pass",
        "torch/jit_trace": "unavailable",
        "torch/ts2ep": "unavailable",
    }
    assert done.returncode == 0 and done.stdout.count("has no torch.jit.trace") == 1


@pytest.mark.slow
def test_a_surprise_is_named_and_a_format_that_it_breaks_fails(tmp_path):
    done, verdicts = run(tmp_path, "torch.jit.trace torch.export.save", "torch_export", "openvino")
    assert verdicts == {"torch/torch_export": "unavailable", "torch/openvino": "error"}
    version = packages.versions(environment.find_keras(None))["torch"]
    assert (
        f"NOT JUDGED  torch/torch_export  mine/doubled  unavailable: torch {version}" in done.stdout
    )
    assert done.returncode == 1 and f"torch {version} has no torch.jit.trace" in done.stdout


def test_of_keras_and_its_nightly_build_the_one_that_wrote_the_files_counts(tmp_path, monkeypatch):
    for name, version in {"keras": "3.16.0", "keras_nightly": "3.17.0.dev1"}.items():
        (info := tmp_path / f"{name}-{version}.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    (tmp_path / "keras/src").mkdir(parents=True)
    (tmp_path / "keras/__init__.py").touch()
    (tmp_path / "keras/src/version.py").write_text('__version__ = "3.17.0.dev1"')
    monkeypatch.syspath_prepend(tmp_path)
    assert environment.find_keras(None).version == "3.17.0.dev1"
