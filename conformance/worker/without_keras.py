"""Loads and calls an artifact in a new process, in which Keras cannot be imported.

Run as `python -m conformance.worker.without_keras REQUEST ANSWER`.
"""

import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import trees
from ..cases.tensors import Tensor
from ..paths import Subject, path_named
from ..records.observation import Failure, Output
from .attempt import attempt
from .to_numpy import to_outputs


def run(path: str, subject: Subject, inputs: list[Any]) -> list[list[Output] | Failure] | Failure:
    """Returns the artifact's outputs for each of the inputs, or the failure to load it."""
    tensors = trees.map_leaves(Tensor.without_values, subject.inputs)
    alone = replace(subject, model=None, classes={}, rebuild=object, inputs=tensors)
    request, answer = subject.folder / "request", subject.folder / "answer"
    request.write_bytes(pickle.dumps((path, alone, inputs)))
    code = subprocess.run([sys.executable, "-P", "-m", __name__, request, answer]).returncode
    if code:
        return Failure("load", "", f"the process without Keras ended with {code}", kind="crash")
    found: list[list[Output] | Failure] | Failure = pickle.loads(answer.read_bytes())
    return found


def main(request: str, answer: str) -> None:
    sys.modules["keras"] = None  # type: ignore[assignment]
    path, subject, inputs = pickle.loads(Path(request).read_bytes())
    loaded = attempt("load", path_named(path).load, subject)
    found: object = loaded
    if not isinstance(loaded, Failure):
        found = [attempt("run", lambda x: to_outputs(loaded.call(x)), each) for each in inputs]
    Path(answer).write_bytes(pickle.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
