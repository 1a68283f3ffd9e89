"""`--package`: other releases of some packages, installed into the cache.

pip resolves them together with the noted packages that are installed. What it would add to the
environment or change in it goes into one folder, which the workers search first.
"""

import hashlib
import importlib.metadata
import json
import re
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from .. import environment, packages
from ..environment import Keras, Overlay
from ..errors import CannotInstall, UsageError, suggest
from ..records.error_text import without_local_paths
from ..scratch import Scratch
from .processes import describe_exit

_IMPORT_SECONDS = 600


def with_packages(keras: Keras, given: Sequence[str]) -> Keras:
    wanted = _wanted(given)
    named = tuple(f"{name}=={version}" for name, version in wanted.items())
    if all(is_same(_installed(name).version, version) for name, version in wanted.items()):
        return replace(keras, overlay=Overlay(named))
    cache, called = environment.cache_folder() / "packages", ", ".join(named)
    python = sysconfig.get_config_var("SOABI")
    # pip's answer holds until the environment changes, so a second command needs no network.
    there = sorted(file.name for place in sys.path for file in Path(place).glob("*.dist-info"))
    answer = cache / f"{_digest(python, *named, *there)}.txt"
    pins = (
        answer.read_text(encoding="utf-8").split() if answer.exists() else _resolve(wanted, answer)
    )
    folder = cache / f"{named[0].replace('==', '-')}-{_digest(python, *pins)}"
    if not folder.is_dir():
        environment.install(pins, folder, called)
    environment.check_whole(folder, called)
    keras = replace(keras, overlay=Overlay(named, folder))
    if not answer.exists():
        _check_imports(keras, wanted)
        with environment.in_cache(answer) as aside:
            (aside.path / answer.name).write_text("\n".join(pins), encoding="utf-8")
            (aside.path / answer.name).replace(answer)
    return keras


def is_same(first: str, second: str) -> bool:
    """The builds of one release for a CPU and for a GPU count as one."""
    return first == second or Version(Version(first).public) == Version(Version(second).public)


def releases(name: str) -> list[Version]:
    """Those that exist for this Python, oldest first."""
    return environment.releases(name if name == "keras" else _installed(name).name)


def _wanted(given: Sequence[str]) -> dict[str, str]:
    wanted: dict[str, str] = {}
    for text in given:
        if not (parts := re.fullmatch(r"\s*([A-Za-z0-9][\w.-]*)\s*==\s*(\S+)\s*", text)):
            raise UsageError(f"--package {text}: write NAME==VERSION, as in onnxruntime==1.31.0.")
        name, version = package_named(parts[1]), parts[2]
        if name == "keras":
            raise UsageError(f"--package {text}: for Keras, give --keras {version}.")
        try:
            version = str(releases(name)[-1] if version == "latest" else Version(version))
        except InvalidVersion:
            raise UsageError(f"--package {text}: '{version}' is not a version.") from None
        if wanted.setdefault(name, version) != version:
            raise UsageError(f"--package names two releases of {name}. Give one.")
    return dict(sorted(wanted.items()))


def package_named(text: str) -> str:
    """As a run notes it, so `tensorflow-cpu` is `tensorflow`."""
    name = canonicalize_name(text)
    noted = {n: packages.distribution(n) for n in packages.repositories() if n != packages.TOOL}
    builds = {canonicalize_name(found.name): n for n, found in noted.items() if found}
    if name in noted and not noted[name] and name != "keras":
        raise UsageError(
            f"--package: {name} is not installed, and only another release of an"
            " installed package can be tested. `doctor` says how to install it."
        )
    if name not in (*noted, *builds, *packages.dependencies(Keras(""))):
        raise UsageError(f"--package: no runner uses '{text}'.{suggest(name, noted)}")
    return builds.get(name, name)


def _installed(name: str) -> importlib.metadata.Distribution:
    found = packages.distribution(name)
    assert found is not None
    return found


def _resolve(wanted: Mapping[str, str], near: Path) -> list[str]:
    called = ", ".join(f"{name} {version}" for name, version in wanted.items())
    print(f"Asking pip what {called} needs", file=sys.stderr)
    held = packages.versions(Keras(""))
    del held["keras"], held[packages.TOOL]
    asked = [f"{_installed(name).name}=={version}" for name, version in (held | {**wanted}).items()]
    with environment.in_cache(near) as scratch:
        report = scratch.path / "report.json"
        flags = ["--dry-run", "--only-binary=:all:", f"--report={report}"]
        done = environment.pip("install", *flags, *asked, scratch=scratch)
        if done.returncode:
            raise _refusal(called, done, held | {**wanted})
        changes = [each["metadata"] for each in json.loads(report.read_bytes())["install"]]
    return sorted(f"{each['name']}=={each['version']}" for each in changes)


def _refusal(
    called: str, done: subprocess.CompletedProcess[str], pinned: Mapping[str, str]
) -> UsageError:
    if conflict := re.search(r"The conflict is caused by:\n((?: +.*\n)+)", done.stdout):
        # pip lists all who need the package in question, and most of them are content with it.
        needs = [line.strip() for line in conflict[1].splitlines() if " depends on " in line]
        needs = [line for line in needs if _is_unmet(line, pinned)] or needs
        return CannotInstall(
            f"{called} does not fit the other packages: {'; '.join(needs[:3])}."
            " Choose another release, or also give --package for the one in the way."
        )
    offered = re.search(r"requirement (\S+) \(from versions: (?!none)(.*)\)", done.stderr)
    if offered:
        return CannotInstall(
            f"Could not install {called}: there is no wheel of {offered[1]} for this Python."
            f" The newest are {', '.join(offered[2].split(', ')[-5:])}."
        )
    reason = "".join(done.stderr.strip().splitlines()[-1:])
    return UsageError(f"Could not install {called}. pip says: {reason}")


def _is_unmet(line: str, pinned: Mapping[str, str]) -> bool:
    """pip writes, for example, `scipy 1.17.1 depends on numpy<2.7 and >=1.26.4`."""
    need = line.partition(" depends on ")[2].partition(";")[0].replace(" and ", ",")
    try:
        wanted = Requirement(need)
    except InvalidRequirement:
        return True
    found = packages.distribution(wanted.name)
    version = pinned.get(canonicalize_name(wanted.name), found and found.version)
    return not (version and wanted.specifier.contains(version, prereleases=True))


def _check_imports(keras: Keras, wanted: Mapping[str, str]) -> None:
    """Packages seldom state which later releases of the others they cannot work with."""
    for name in (name for name in wanted if name in packages.repositories()):
        with Scratch() as scratch:
            done = subprocess.run(
                [sys.executable, "-P", "-c", f"import {name.replace('-', '_')}"],
                env=environment.variables("numpy", keras, str(scratch.path)),
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_IMPORT_SECONDS,
            )
        if done.returncode:
            said = done.stderr.strip().rpartition("\n")[2] if done.returncode > 0 else ""
            reason = without_local_paths(said) or f"the process {describe_exit(done.returncode)}"
            raise CannotInstall(
                f"{name} {wanted[name]} does not fit the other packages: it cannot be imported"
                f" ({reason}). Choose another release."
            )


def _digest(*parts: str) -> str:
    return hashlib.blake2b("\n".join(parts).encode(), digest_size=6).hexdigest()
