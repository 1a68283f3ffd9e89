"""The controller names a worker's functions in strings, which no linter follows."""

import os
import re
import subprocess
import sys

import pytest
from command_line import ROOT

FILES = sorted((ROOT / "conformance").rglob("*.py"))
FRAMEWORKS = {"keras", "jax", "tensorflow", "torch", "onnx", "onnxruntime", "openvino"}


def python(code, *arguments):
    command = [sys.executable, "-P", "-c", code, *arguments]
    env = os.environ | {"KERAS_BACKEND": "numpy"}
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.slow
def test_every_entry_of_a_task_and_every_loader_of_cases_is_a_function():
    source = "".join(file.read_text(encoding="utf-8") for file in FILES)
    names = re.findall(r'"(conformance(?:\.\w+)+:\w+)"', source)
    assert len(names) > source.count("entry: ClassVar[str] =") > 0
    code = "import pkgutil, sys\nfor n in sys.argv[1:]: assert callable(pkgutil.resolve_name(n)), n"
    python(code, *names)


def test_no_module_of_the_controller_and_no_path_imports_a_framework():
    places = [file.relative_to(ROOT).with_suffix("").parts for file in FILES]
    modules = [
        ".".join(parts).removesuffix(".__init__")
        for parts in places
        if not {"worker", "__main__"} & {*parts}
    ]
    code = (
        "import importlib, sys\n"
        "for name in sys.argv[1:]: importlib.import_module(name)\n"
        "sys.modules['conformance.paths'].all_paths()\n"
        "print(*sys.modules)"
    )
    loaded = set(python(code, *modules))
    assert "conformance.cli.main" in loaded
    assert loaded & FRAMEWORKS == set()
