"""What `check` says about a model that does not load, and what its workers share with the user."""

import subprocess
import sys

import pytest
from command_line import without_tensorflow

pytestmark = pytest.mark.slow

# All of it runs in one process, since importing Keras takes far longer than the rest.
SCRIPT = """
import os, pathlib, shutil, h5py, keras, pytest
from conformance.errors import UsageError
from conformance.user_model.profile import ModelProfile, Source
from conformance.user_model.worker import load_model, other_uses
from conformance.worker.attempt import attempt

def why(source):
    with pytest.raises(UsageError) as raised:
        load_model.why_not_loaded(source, attempt("load", load_model.load_model, source))
    return str(raised.value)

def edited(name, attribute, old, new):
    with h5py.File(shutil.copy("model.h5", name), "a") as file:
        assert old in file.attrs[attribute]
        file.attrs[attribute] = file.attrs[attribute].replace(old, new)
    return name

model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
model.compile("sgd", "mae")
model.save("model.h5")

old = edited("old.h5", "model_config", '"units"', '"time_major": false, "units"')
assert "Keras 2.15.0 wrote old.h5" in why(Source(old, written_by="2.15.0"))

said = why(Source(os.path.abspath("uses_hub.py"), "model"))
assert "KerasHub 9.9 cannot be imported on Keras" in said and "--keras 3.15.0" in said, said

def plain_load(file):
    return list(other_uses.plain_load(ModelProfile(Source(file), [], "0")))

assert plain_load("model.h5") == []
assert plain_load(edited("own.h5", "training_config", '"mae"', '"my_loss"')) == []
assert plain_load(edited("bad.h5", "training_config", '"learning_rate"', '"speed"'))[0].failure

load_model.load_model(Source("model.h5", keras_home="home"))
origin = "file:///nowhere/weights.h5"
found = keras.utils.get_file("weights.h5", origin, cache_subdir="models")
assert pathlib.Path(found).read_text() == "downloaded"
"""
FILES = {
    "uses_hub.py": "import keras_hub",
    "keras_hub.py": "from keras.src.backend import what_has_moved",
    "keras_hub-9.9.dist-info/METADATA": "Name: keras-hub\nVersion: 9.9\nRequires-Dist: keras>=3.15",
    "home/models/weights.h5": "downloaded",
    "worker/keras.json": "{}",
}


def test_keras_2_a_broken_keras_hub_the_compile_state_and_the_users_downloads(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    env = without_tensorflow() | {"KERAS_BACKEND": "numpy", "KERAS_HOME": str(tmp_path / "worker")}
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
