"""`--keras nightly`, with pip's answers given by hand."""

import subprocess

import pytest

from conformance import environment

BUILD = "3.16.0.dev2026010100"


@pytest.mark.parametrize(("release", "warns"), [("3.16.0", True), ("3.15.1", False), ("", False)])
def test_a_build_that_is_older_than_the_release_is_said_to_be(monkeypatch, capsys, release, warns):
    def pip(*words):
        version = BUILD if words[-1] == "keras-nightly" else release
        return subprocess.CompletedProcess(
            words, 0, version and f"Available versions: {version}", ""
        )

    monkeypatch.setattr(environment, "pip", pip)
    monkeypatch.setattr(environment, "installed_version", lambda: BUILD)
    assert environment.find_keras("nightly").version == BUILD
    assert (f"{BUILD}, is older than the release {release}" in capsys.readouterr().err) == warns
