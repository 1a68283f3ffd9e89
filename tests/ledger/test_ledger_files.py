import os

import pytest
from command_line import ROOT, cli

from conformance.baseline import PINNED_KERAS
from conformance.errors import UsageError
from conformance.ledger import files as ledger_files
from conformance.ledger.priority import is_silent
from conformance.report.known_causes_page import known_causes_page

GOOD = """\
format = 1

[[cause]]
id = "one"
title = "Größe"
fault = "keras"
example = "a/b"
runner = "torch/onnx"
versions = { keras = ">=3.14,<3.17" }

[[cause.covers]]
cases = ["a/b"]
runners = ["torch/onnx"]
verdict = "wrong_value"
when = "strides > 1"
"""
ANY_ERROR = 'format = 1\n[[refusal]]\nrunners = ["*"]\nerror = "*"\ndocumented = "Nowhere"'


def load(tmp_path, data):
    file = tmp_path / "known.toml"
    file.write_bytes(data.encode() if isinstance(data, str) else data)
    return ledger_files.load([file])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_ledger_reads_the_same_however_an_editor_saved_it(tmp_path, encoding):
    assert load(tmp_path, GOOD.replace("\n", "\r\n").encode(encoding)).entries[0].title == "Größe"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('id = "one"', "id = one", r"known.toml:4: .*TOML"),
        ("format = 1", "", "starts with"),
        ("format = 1", 'format = "1"', "starts with"),
        ("format = 1", "format = 2", "Upgrade"),
        ("title", "titel", r"known.toml:3: .*Did you mean 'title'"),
        ("wrong_value", "wrong_valeu", "Did you mean 'wrong_value'"),
        ("wrong_value", "error", "needs an `error` pattern"),
        ('cases = ["a/b"]', 'cases = ["*"]', "whole path"),
        ("strides > 1", "strides >", "not a valid expression"),
        ("strides > 1", "strides.__class__", "not allowed"),
        (">=3.14,<3.17", "3.14", "not a version range"),
        ("{ keras", "{ kears", "Did you mean 'keras'"),
        ("format = 1", ANY_ERROR, "known.toml:2: a refusal needs"),
    ],
)
def test_a_bad_ledger_gets_a_message_with_its_place(tmp_path, old, new, message):
    with pytest.raises(UsageError, match=message):
        load(tmp_path, GOOD.replace(old, new))


@pytest.mark.parametrize(
    ("keras", "applies"),
    [("3.13.2", False), ("3.14.0.dev2026", True), ("3.16.0", True), ("3.17.0.dev1", False)],
)
def test_a_dev_build_counts_as_the_release_that_it_leads_to(tmp_path, keras, applies):
    assert bool(load(tmp_path, GOOD).for_versions({"keras": keras}).entries) == applies


def test_a_title_prints_on_a_terminal_that_lacks_its_letters(tmp_path):
    load(tmp_path, GOOD)
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = cli("known", "list", "--known", tmp_path / "known.toml", env=env)
    assert "Gr\\xf6\\xdfe" in done.stdout


def test_the_page_of_known_causes_is_the_built_in_ledger():
    page = (ROOT / "docs" / "known-causes.md").read_text(encoding="utf-8")
    assert page == known_causes_page(ledger_files.load(ledger_files.BUILT_IN))


def test_the_pinned_keras_is_the_one_that_tox_installs():
    assert f"keras=={PINNED_KERAS}" in (ROOT / "constraints.txt").read_text().splitlines()


def test_the_readme_counts_the_causes_in_the_ledger():
    entries = ledger_files.load(ledger_files.BUILT_IN).entries
    bugs = [entry for entry in entries if entry.status == "bug"]
    counts = (
        f"[{len(bugs)} bugs](docs/known-causes.md), and {sum(map(is_silent, bugs))} of them are"
    )
    assert counts in (ROOT / "README.md").read_text(encoding="utf-8")


def test_ci_runs_the_test_command_of_the_readme():
    command = (ROOT / ".ci" / "run").read_text().splitlines()[-1]
    assert command in (ROOT / "README.md").read_text(encoding="utf-8").splitlines()
