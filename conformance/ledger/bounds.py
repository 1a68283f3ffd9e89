"""The releases that an entry applies to: where they start, and how a fix ends them."""

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from .. import packages
from ..paths import Runner
from . import priority
from .entries import Entry


def from_release(entry: Entry, package: str, first: Version) -> Entry:
    return _bounded(entry, package, ">=", first)


def until_release(entry: Entry, package: str, fixed: Version) -> Entry:
    return _bounded(entry, package, "<", fixed)


def _bounded(entry: Entry, package: str, operator: str, release: Version) -> Entry:
    others = [
        str(b) for b in SpecifierSet(entry.versions.get(package, "")) if b.operator != operator
    ]
    number = ".".join(map(str, release.release if release.micro else release.release[:2]))
    allowed = ",".join(sorted([operator + number, *others], reverse=True))
    return replace(entry, versions=entry.versions | {package: allowed})


def runners_without(entry: Entry, package: str) -> list[str]:
    """Those of its runners that may lack the package. A bound on it would end the entry there."""
    runners = (Runner(*pair) for pair in sorted(priority.runners(entry)))
    return [str(runner) for runner in runners if package not in packages.used_by(runner)]
