"""The paths that keep or copy a model in other ways than one `.keras` file."""

import pytest
from command_line import case_folder, cli, results

pytestmark = pytest.mark.slow

PATHS = ("h5", "weights_file", "clone", "resaved")
CASES = """
class Noisy(layers.Layer):
    def __init__(self, rate=0.0, **options):
        super().__init__(**options)
        self.rate = rate

    def call(self, x):
        return x * 2

    def get_config(self):
        return {"name": self.name}


class Drifting(layers.Layer):
    def __init__(self, saves=0, **options):
        super().__init__(**options)
        self.count = saves

    def call(self, x):
        return x * (1 + (self.count > 1))

    def get_config(self):
        return {"name": self.name, "saves": self.count + 1}


@case(x=Tensor("batch", 3))
def sound(x):
    return layers.Dense(2)(x)


@case(x=Tensor("batch", 3))
def loses_a_setting(x):
    return Noisy(0.5)(x)


@case(x=Tensor("batch", 3))
def drifts(x):
    return Drifting()(x)
"""


def test_a_lost_setting_and_a_fault_of_the_second_save_are_caught(tmp_path):
    flags = ["--cases", case_folder(tmp_path, CASES), "--backend=numpy", "--out", tmp_path / "run"]
    cli("run", *flags, *(f"--path={path}" for path in (*PATHS, "keras_file")))
    failed = {cell for cell, found in results(tmp_path / "run").items() if found["findings"]}
    assert failed == {("mine/drifts", "numpy/resaved")} | {
        ("mine/loses_a_setting", f"numpy/{path}") for path in PATHS
    }
    repro = ["mine/loses_a_setting", "--runner=numpy/weights_file", "--run", tmp_path / "run"]
    assert cli("repro", *repro, "--out", tmp_path / "repro").returncode == 0
    assert "lost_settings(model, copy)" in (tmp_path / "repro/repro.py").read_text()


def test_a_users_cases_get_these_paths_only_when_they_are_named(tmp_path):
    flags = ["--cases", case_folder(tmp_path, CASES), "--backend=numpy", "--out", tmp_path / "run"]
    assert cli("run", "mine/sound*", *flags).returncode == 0
    paths = {found["path"] for found in results(tmp_path / "run").values()}
    assert "keras_file" in paths and paths.isdisjoint(PATHS)
