"""Turns the markers of `_control_flow.py` into the loops and branches of a format."""

import contextlib
import pathlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

from ._frameworks import torch
from ._nest_onnx import nest_onnx
from ._nest_program import nest_program


def edit(file: pathlib.Path, subject: Any) -> bool:
    if file.suffix == ".onnx":
        nest_onnx(file)
    return False  # The change is that of whichever remedy set the markers.


@contextlib.contextmanager
def during() -> Iterator[None]:
    """A program is nested before it is saved, since loading one takes as long as tracing it."""
    save = torch.export.save
    with mock.patch.object(torch.export, "save", lambda p, file: save(nest_program(p), file)):
        yield
