"""`--package`, with the real pip and a folder of made-up wheels as its only index."""

import importlib.metadata
import zipfile

import pytest
from command_line import case_folder, cli, refused, results

from conformance import environment, packages
from conformance.errors import UsageError
from conformance.execute.overlay import with_packages
from conformance.records.run_folder import Store

CASES = """
@case(x=Tensor("batch", 4), formula=lambda x: x)
def scaled(x):
    import tf2onnx

    return layers.Rescaling(tf2onnx.SCALE)(x)
"""


def wheel(folder, name, version, code="", needs=()):
    info = f"{name}-{version}.dist-info"
    lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {n}" for n in needs)]
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as file:
        file.writestr(f"{name}/__init__.py", code)
        file.writestr(f"{info}/METADATA", "\n".join(["Metadata-Version: 2.1", *lines]))
        file.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        file.writestr(f"{info}/RECORD", "")


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    (folder := tmp_path / "index").mkdir()
    wheel(folder, "setuptools", "99.0")  # A venv's own may be older than torch asks for.
    wheel(folder, "scale", "1.0", "SCALE = 2.0")
    wheel(folder, "tf2onnx", "90.0", "from scale import SCALE", ["scale"])
    wheel(folder, "tf2onnx", "91.0", needs=["numpy<1"])
    wheel(folder, "tf2onnx", "92.0", "from numpy import no_such_name")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setenv("KERAS_CONFORMANCE_CACHE", str(tmp_path / "cache"))
    return folder


@pytest.mark.slow
def test_the_workers_import_the_release_with_what_it_needs_and_it_is_installed_once(
    tmp_path, index
):
    installed = importlib.metadata.version("tf2onnx")
    flags = ["--backend=numpy", "--path=eager", "--no-confirm", "--out", tmp_path / "run"]
    done = cli("run", "--cases", case_folder(tmp_path, CASES), *flags, "--package=tf2onnx==90.0")
    assert done.returncode == 1, done.stderr
    assert results(tmp_path / "run")["mine/scaled", "numpy/eager"]["verdict"] == "wrong_value"
    header = Store.open(tmp_path / "run").header
    assert (header.versions["tf2onnx"], header.dependencies["scale"]) == ("90.0", "1.0")
    assert header.packages == ["tf2onnx==90.0"]
    assert importlib.metadata.version("tf2onnx") == installed

    with_packages(environment.find_keras(None), ["tf2onnx==90.0"])
    index.rename(tmp_path / "gone")
    again = with_packages(environment.find_keras(None), ["TF2ONNX == 90.0"])
    assert packages.versions(again)["tf2onnx"] == "90.0"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "words"),
    [
        ("91.0", "does not fit the other packages: .*tf2onnx 91.0 depends on numpy<1"),
        ("92.0", "does not fit the other packages: it cannot be imported .*no_such_name"),
        ("93.0", "no wheel of tf2onnx==93.0 for this Python. The newest are .*92.0"),
    ],
)
def test_a_release_that_does_not_fit_gets_one_message(version, words):
    with pytest.raises(UsageError, match=words):
        with_packages(environment.find_keras(None), [f"tf2onnx=={version}"])


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (["torch"], "write NAME==VERSION"),
        (["torch>=2"], "write NAME==VERSION"),
        (["torch==two"], "is not a version"),
        (["onnxruntme==1.0"], "onnxruntime"),
        (["keras==3.15.0"], "give --keras 3.15.0"),
        (["torch==2.1", "torch==2.2"], "two releases of torch"),
    ],
)
def test_a_mistake_is_refused_before_pip_is_asked(given, words):
    with pytest.raises(UsageError, match=words):
        with_packages(environment.find_keras(None), given)


def test_the_installed_release_needs_no_install_under_any_of_its_names():
    installed = packages.distribution("tensorflow")
    keras = with_packages(environment.find_keras(None), [f"{installed.name}=={installed.version}"])
    assert keras.overlay == environment.Overlay((f"tensorflow=={installed.version}",))


def test_bisect_takes_a_name_without_a_version():
    flags = ["--runner=torch/onnx", "--good=1", "--bad=2", "--package=torch==2"]
    assert "only a name" in refused("bisect", "core/dense", *flags)
