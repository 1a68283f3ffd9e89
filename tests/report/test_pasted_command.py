"""A real run of a checkout, its page, and the page's command in a shell."""

import importlib.util
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from command_line import COMMAND, case_folder, cli, without_tensorflow
from playwright.sync_api import sync_playwright

CASES = """
@case(x=Tensor("batch", 3), vary={"kind": ["plain", "other"]}, formula=lambda x: -x)
def negated(x, kind):
    return ops.negative(x)
"""
FAULT = "\n\nNegative.call = lambda self, x: x\n"
CASE = "mine/negated[kind=other]"


@pytest.mark.slow
def test_the_command_on_the_page_shows_a_fault_that_only_the_checkout_has(tmp_path):
    checkout = tmp_path / "my keras"
    shutil.copytree(Path(importlib.util.find_spec("keras").origin).parent, checkout / "keras")
    with (checkout / "keras/src/ops/numpy.py").open("a") as source:
        source.write(FAULT)
    case_folder(tmp_path, CASES)
    flags = ["--cases=mine", "--backend=numpy", "--path=eager", "--no-confirm", "--seed=3"]
    done = cli("run", CASE, *flags, "--keras=my keras", "--out=run", cwd=tmp_path)
    assert done.returncode == 1, done.stdout + done.stderr
    assert cli("report", "run", "--out=site", cwd=tmp_path).returncode == 0
    shutil.rmtree(tmp_path / "run")  # The reader has only the page.

    with sync_playwright() as driver:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        page = driver.chromium.launch(executable_path=program).new_page()
        page.goto((tmp_path / "site/index.html").as_uri())
        page.locator(".card a").first.click()
        page.locator("a[href^='#/cell']").first.click()
        command = page.locator("#command").inner_text()

    path = f"{Path(COMMAND[0]).parent}{os.pathsep}{os.environ['PATH']}"
    variables = without_tensorflow() | {"PATH": path}
    pasted = subprocess.run(
        ["bash", "-c", command], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert pasted.returncode == 0, pasted.stdout + pasted.stderr
    assert "--seed 3" in command and list(tmp_path.glob("repros/*/*.py"))
