"""Where to look, by the built-in map."""

import pytest

from conformance import environment
from conformance.changes.keras_source import KerasSource
from conformance.changes.suspects import Suspects
from conformance.records.verdicts import Finding, Result

ARCHIVE = "export/saved_model_export_archive.py:BaseSavedModelExportArchive.track_and_add_endpoint"
ADAM = "optimizers/adam.py:Adam.update_step"  # Torch has its own.


def named(case, backend, path, edited):
    failing = Result(case, (), f"{backend}/{path}", backend, path, "wrong_value")
    suspects = Suspects(KerasSource(environment.find_keras(None)), {edited})
    return [place.split()[-1] for place in suspects.of([failing], Finding("wrong_value", ""), [])]


@pytest.mark.parametrize(
    ("case", "path", "edited"),
    [("core/dense", "saved_model", ARCHIVE), ("optimizers/adam", "eager", ADAM)],
)
def test_an_edited_function_that_torch_never_runs_is_named_on_another_backend(case, path, edited):
    assert named(case, "tensorflow", path, edited)[0] == edited.partition(":")[2]


def test_and_is_cleared_on_torch():
    assert "Adam.update_step" not in named("optimizers/adam", "torch", "eager", ADAM)
