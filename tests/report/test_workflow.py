"""The nightly workflow's own shell steps, from shards to the site, with a folder as the cache."""

import configparser
import os
import re
import shlex
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest
from command_line import COMMAND, ROOT
from fake_observations import raises, right
from fake_runs import write_run

from conformance.cli.parser import parse
from conformance.execute import plan

WORKFLOW = (ROOT / ".github/workflows/nightly.yml").read_text()
BACKENDS = re.search(r"backend: \[(.*)\]", WORKFLOW)[1].split(", ")


def step(name, folder, **variables):
    found = re.search(
        rf"- name: {name}.*\n(?: {{8}}.*\n)*? {{8}}run: \|?(.*\n(?: {{10}}.*\n)*)", WORKFLOW
    )
    path = f"{Path(COMMAND[0]).parent}{os.pathsep}{os.environ['PATH']}"
    # No repro can be made of a hand-made case.
    script = textwrap.dedent(found[1]).replace("--require", "--require --repros 0")
    script = script.replace("--clone keras-clone", "")
    environment = os.environ | {"PATH": path} | variables
    return subprocess.run(["bash", "-ec", script], cwd=folder, env=environment).returncode


def night(home, number, attempt, versions, torch=right):
    """Returns the exit code, the summary, and whether the site would be published."""
    job = home / f"job-{number}-{attempt}"
    job.mkdir()
    for name, version in versions.items():
        cells = {("a/layer", f"{name}/eager"): torch if name == "torch" else right}
        write_run(job / "shards" / name, cells, version=version, day=number)
    variables = {"KERAS": "latest", "GITHUB_RUN_NUMBER": str(number), "GITHUB_OUTPUT": "keys"}
    assert step("Name the earlier nights", job, **variables) == 0
    keys = (job / "keys").read_text().splitlines()[1:-1]
    for hit in [hit for key in keys for hit in sorted(home.glob(f"{key}*"), reverse=True)][:1]:
        shutil.copytree(hit, job / "night")
    code = step("Judge the night", job)
    shutil.copytree(job / "night", home / f"night-latest-{number}-{attempt}")
    for site in ("site", "site/nightly"):
        shutil.copytree(job / "night/site", job / site)
    return code, (job / "site/summary.md").read_text(), step("Keep the published", job) == 0


def test_nights_with_a_backend_that_lags_or_is_absent_and_a_second_attempt(tmp_path):
    assert night(tmp_path, 1, 1, {})[::2] == (2, False)
    assert night(tmp_path, 2, 1, dict.fromkeys(BACKENDS, "3.16.0"))[::2] == (0, True)

    lagging = dict.fromkeys(BACKENDS, "3.17.0") | {"openvino": "3.16.0"}
    without_jax = {name: version for name, version in lagging.items() if name != "jax"}
    for attempt, versions in enumerate([without_jax, lagging], start=1):
        code, summary, published = night(tmp_path, 3, attempt, versions, raises("no"))
        assert (code, published) == (1, True)
        assert "openvino is missing: it ran on Keras 3.16.0, and the others on 3.17.0" in summary
        assert ("jax is missing" in summary) == (attempt == 1)
        assert "1 cell regressed since the run of Keras 3.16.0" in summary

    # The others are compared with last night, and the one that is back with its own last night.
    code, summary, _ = night(tmp_path, 4, 1, dict.fromkeys(BACKENDS, "3.17.0"))
    assert code == 0 and "1 fixed in 1 cell" in summary and "0 added, 0 lost" in summary

    assert night(tmp_path, 5, 1, {})[::2] == (2, True)
    assert "These are of 2026-01-04" in (tmp_path / "job-5-1/site/index.html").read_text()


@pytest.mark.parametrize("code", [0, 2])
def test_a_job_that_runs_apart_says_why_it_is_red(tmp_path, code):
    tox = tmp_path / "tox"
    tox.write_text(f'#!/bin/sh\necho "error: KerasHub cannot be imported" >&2\nexit {code}\n')
    tox.chmod(0o755)
    (summary := tmp_path / "summary").touch()
    variables = {"ENVIRONMENT": "hub", "KERAS": "latest", "GITHUB_STEP_SUMMARY": str(summary)}
    variables["PATH"] = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    assert step("Run it, and say why", tmp_path, **variables) == bool(code)
    said = "# hub is red on the latest Keras\n\n    error: KerasHub cannot be imported\n"
    assert summary.read_text() == said * bool(code)


def test_each_job_that_runs_apart_has_a_command_that_parses():
    tox = configparser.ConfigParser(interpolation=None)
    tox.read(ROOT / "tox.ini")
    for name in re.search(r"environment: \[(.*)\]", WORKFLOW)[1].split(", "):
        section = next(each for each in tox if f"testenv:{name}" == re.sub(r"\{,|\}", "", each))
        command = tox[section]["commands"].replace("\\\n", "")
        args = parse(shlex.split(command.replace("{posargs}", "--keras latest --out apart"))[1:])
        assert plan.choose_runners(args.backend, args.path)


@pytest.mark.parametrize("code", [0, 1])
def test_the_weekly_job_leaves_a_patch_and_a_report_whatever_the_renewal_says(tmp_path, code):
    for folder in ("shards/torch", "apart/litert"):
        (tmp_path / folder).mkdir(parents=True)
    # Real runs of the whole tier are out of reach here. The command lines must still parse.
    (tmp_path / "keras-conformance").write_text(
        '#!/bin/sh\necho "$@" >> commands\n[ "$1" = merge ] && mkdir -p runs/whole && exit 1\n'
        f"mkdir renewal && echo '# Renewal' > renewal/report.md && echo new > pins && exit {code}\n"
    )
    (tmp_path / "keras-conformance").chmod(0o755)
    subprocess.run("git init -q; touch pins; git add pins", shell=True, cwd=tmp_path, check=True)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    assert step("Renew the baseline", tmp_path, PATH=path, GITHUB_STEP_SUMMARY="summary") == code
    assert "+new" in (tmp_path / "renewal/baseline.patch").read_text()
    assert (tmp_path / "summary").read_text() == "# Renewal\n"
    _, renewing = map(parse, map(str.split, (tmp_path / "commands").read_text().splitlines()))
    assert renewing.runs == [Path("runs/litert"), Path("runs/whole")]
