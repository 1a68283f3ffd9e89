"""What a user asks of `check`, and the runners that follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .. import environment
from ..errors import UsageError
from ..execute import plan
from ..paths import Runner, all_paths, check_runner, path_named
from ..remedy import Wishes
from . import input_files
from .example import Example
from .profile import Source


@dataclass(frozen=True)
class Request:
    source: Source
    name: str
    backends: Sequence[str] = ()
    paths: Sequence[str] = ()
    dims: Mapping[str, Sequence[int]] = field(default_factory=dict)
    example: Example = field(default_factory=Example)
    opset: int | None = None
    tolerance: float | None = None
    artifact: Path | None = None
    blames: bool = True
    keep: bool = False
    verbose: bool = False
    known: Sequence[Path] = ()  # The user's own ledgers, which alone can accept a failure.
    accepts: bool = True
    require: bool = False  # At least one export must be safe.
    format: str = ""  # Of the file that `export` is to write.
    wishes: Wishes | None = None  # For that file.
    reference: str = ""  # The backend whose `eager` is the truth.
    files: Sequence[Path] = ()  # What the user has named besides the model, such as the example.

    @property
    def inputs(self) -> list[Path]:
        """The files that no output may replace."""
        code = [Path(each) for each in self.source.imports if each.lower().endswith(".py")]
        return [Path(self.source.file), *code, *self.files, *filter(None, [self.artifact])]

    @property
    def probes_runners(self) -> bool:
        """Whether to tell a runner that fails for every model from one that fails for this."""
        return not (self.artifact or self.format)

    def runners(self) -> list[Runner]:
        if self.reference:
            environment.check_backend(self.reference)
        if self.artifact:
            return [self._artifact_runner(input_files.artifact_path(self.artifact))]
        runners = plan.choose_runners(self.backends, self.paths)
        runners = [r for r in runners if self.paths or path_named(r.path).shipped]
        if self.opset is None:
            return runners
        if not any("opset" in path_named(runner.path).options for runner in runners):
            raise UsageError("--opset is for the ONNX paths, and none of them is chosen.")
        return list(map(self.with_opset, runners))

    def with_opset(self, runner: Runner) -> Runner:
        if self.opset and "opset" in path_named(runner.path).options:
            check_runner(runner := runner.with_option("opset", str(self.opset)))
        return runner

    def _artifact_runner(self, name: str) -> Runner:
        """The runner that loads the given file. Its backend only computes the expected outputs."""
        if self.paths or self.opset:
            raise UsageError("--artifact checks a file as it is. Leave out --path and --opset.")
        chosen = list(dict.fromkeys(r.backend for r in plan.choose_runners(self.backends, [])))
        able = [
            b for b in ("tensorflow", "torch", "jax") if b in chosen and all_paths()[name].cost(b)
        ]
        runner = Runner(self.reference or [*able, *chosen][0], name)
        # A format that names no runtime is run by the framework that writes it.
        needs = path_named(name).requires.get("*") or list(path_named(name).costs)
        for module in (module for module in needs if not environment.is_installed(module)):
            raise UsageError(f"--artifact needs {module} to run this file. Install it.")
        return runner
