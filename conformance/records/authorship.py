"""Which files in an output folder this tool wrote, and which it may therefore remove.

A run's own files change while it runs, and are known by their names beside a `run.json` of ours.
Any other file is listed with its hash in a manifest, so one that was edited is the user's. Release
0.1.0 wrote no manifest, and its files are known by what they contain.
"""

import contextlib
import functools
import hashlib
import re
from pathlib import Path
from typing import Any

import msgspec

TOOL = "keras-conformance"
MANIFEST = ".keras-conformance.json"

_OF_A_RUN = re.compile(
    r"run\.(json|partial)|results\.(jsonl|partial)|observations\.sqlite(-journal)?"
    r"|logs/[^/]+/[^/]+-[0-9a-f]{8}\.log"
)
_EXPORT = (
    r"(model\.(onnx|onnx\.data|keras|xml|bin|tflite|pt|pt2|stablehlo)"
    r"|saved/(\w+\.pb|variables/variables\.[\w-]+))"
)
_OF_A_RELEASED_CHECK = re.compile(
    rf"model/(study\.json|parts/(parts\.json|(tensor|weights)-\d+\.npz)|artifact/{_EXPORT})"
)
_RELEASED_TEXTS = {
    "index.html": r'<title>Keras conformance</title>.*getElementById\("facts"\)',
    "junit.xml": r'\A<\?xml [^>]*>\n<testsuites name="keras-conformance"',
    "summary.md": r"\A# [^\n]+\n\nKeras \S+: \S+ cells?\. \d+ pass, \d+ are silently wrong, "
    r"|\A# The night is red\n\n[^\n]+\n\Z",
    "night.json": r'\A\{"format":1,"trend":\[.*\]\}\Z',
    "issue.md": r"\A# [^\n]+\n\n\*\*Tracker:\*\* .*\nkeras-conformance \S+\n[^`]*```\n*\Z",
    "repro_test.py": r'\nclass ReproTest\(parameterized\.TestCase\):\n.*, "its backend"\)\n',
}
_RELEASED_SCRIPT = (
    r'\A(import \w+\n)+\nos\.environ\["KERAS_BACKEND"\] = .*\nrng = np\.random\.default_rng\('
)


def read_object(file: Path) -> dict[str, Any]:
    """The JSON object in a file, or an empty one if there is none."""
    with contextlib.suppress(OSError, ValueError):
        if file.is_file() and isinstance(found := msgspec.json.decode(file.read_bytes()), dict):
            return found
    return {}


def is_run(folder: Path) -> bool:
    return read_object(folder / "run.json").get("tool") == TOOL


class Authorship:
    """Answers for the files under `root`. It reads each manifest and each `run.json` once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._read = functools.cache(read_object)

    def is_ours(self, file: Path) -> bool:
        if any(folder.is_symlink() for folder, _ in self._places(file)[:-1]):
            return False
        if file.name == MANIFEST:
            return self._read(file).get("tool") == TOOL
        if self._is_of_a_run(file):
            return True
        if not (file.is_symlink() or file.is_file()):
            return False
        hashes = [self.listed(folder).get(name) for folder, name in self._places(file)]
        return hash_of(file) in hashes if any(hashes) else self._is_released(file)

    def listed(self, folder: Path) -> dict[str, str]:
        """The hash of each file in a folder's manifest."""
        files = self._read(folder / MANIFEST).get("files")
        return files if isinstance(files, dict) else {}

    def write_manifest(self, files: list[Path], kept: dict[str, str]) -> bool:
        """Lists `files`, which are new, and `kept`. Returns whether there was anything to list."""
        listed = kept | {
            file.relative_to(self._root).as_posix(): hash_of(file)
            for file in files
            if file.name != MANIFEST and not self._is_of_a_run(file)
        }
        if listed:
            text = msgspec.json.encode({"tool": TOOL, "files": dict(sorted(listed.items()))})
            (self._root / MANIFEST).write_bytes(msgspec.json.format(text) + b"\n")
        return bool(listed)

    def _places(self, file: Path) -> list[tuple[Path, str]]:
        """Each folder from the file's own up to the root, with the file's name from there."""
        folders = file.parents[: len(file.relative_to(self._root).parts)]
        return [(folder, file.relative_to(folder).as_posix()) for folder in folders]

    def _runs(self, file: Path) -> list[tuple[Path, str]]:
        places = self._places(file)
        return [(f, name) for f, name in places if self._read(f / "run.json").get("tool") == TOOL]

    def _is_of_a_run(self, file: Path) -> bool:
        return not file.is_dir() and any(_OF_A_RUN.fullmatch(name) for _, name in self._runs(file))

    def _is_released(self, file: Path) -> bool:
        if any(self._is_of_a_released_check(run, name) for run, name in self._runs(file)):
            return True
        if file.name in _RELEASED_TEXTS:
            return _holds(file, _RELEASED_TEXTS[file.name])
        if file.name == "repro.py":  # People write scripts just like it, but the report quotes it.
            report, script = file.with_name("issue.md"), _text(file)
            return self._is_released(report) and f"python\n{script}```" in _text(report)
        # `known verify` names a script and its output after a ledger entry.
        return file.suffix in (".py", ".log") and _holds(file.with_suffix(".py"), _RELEASED_SCRIPT)

    def _is_of_a_released_check(self, run: Path, name: str) -> bool:
        header = self._read(run / "run.json")
        if not header.get("model") or "model/study.json" in self.listed(run):
            return False
        profile = self._read(run / "model" / "study.json")
        if name in ("model/model.keras", "model/model.h5", "model/classes.pickle"):
            source = profile.get("source", {})
            named = any(str(source.get(key)).endswith(name) for key in ("file", "classes"))
            return named and (bool(source.get("classes")) or (run / name).is_symlink())
        if name == "model/example.npz":
            return any(each.get("kind") == "example" for each in profile.get("inputs", []))
        runners = (re.escape(runner.replace("/", "-")) for runner in header.get("runners", []))
        kept = re.fullmatch(rf"artifacts/({'|'.join(runners)})/{_EXPORT}", name)
        return bool(kept or _OF_A_RELEASED_CHECK.fullmatch(name))


def hash_of(file: Path) -> str:
    if file.is_symlink():
        return hashlib.sha256(bytes(file.readlink())).hexdigest()
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _text(file: Path) -> str:
    is_plain = file.is_file() and not file.is_symlink()
    return file.read_text(encoding="utf-8", errors="replace") if is_plain else ""


def _holds(file: Path, pattern: str) -> bool:
    return re.search(pattern, _text(file), re.DOTALL) is not None
