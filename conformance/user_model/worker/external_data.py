"""An ONNX file may keep its weights in other files, under any names."""

import shutil
from pathlib import Path

from ...errors import UsageError, storage_errors
from ...records.observation import Failure
from ...tasks import WorkerContext
from ...worker.attempt import attempt
from ..tasks import CopyExternalData


def copy_external_data(task: CopyExternalData, context: WorkerContext) -> None:
    import onnx
    from onnx.external_data_helper import _get_all_tensors

    model = attempt("load", lambda: onnx.load(task.file, "protobuf", load_external_data=False))
    if isinstance(model, Failure):  # The cell will show that.
        return
    entries = (entry for tensor in _get_all_tensors(model) for entry in tensor.external_data)
    for name in {Path(entry.value) for entry in entries if entry.key == "location"}:
        data, target = Path(task.file).parent / name, Path(task.folder, name)
        if name.is_absolute() or ".." in name.parts or not data.is_file():
            raise UsageError(f"--artifact {task.file}: put its weights, {name}, beside it.")
        with storage_errors(task.folder):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(data, target)
