"""The operators that an exporter or its runtime lacks. Each is one line, and no bug report."""

import functools
import tomllib

import msgspec

from .. import baseline
from .entries import Refusal

FILE = baseline.FOLDER.parent / "ops" / "missing.toml"


class MissingOperator(Refusal, frozen=True, kw_only=True):
    """Like a refusal, it makes an error `unsupported`, in the cases that it names."""

    exporter: str
    operator: str
    package: str
    version: str  # A release of the package that lacks it.


class _Exporter(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    package: str
    version: str
    runners: list[str]
    error: str  # With `{}` for the operator.
    lacks: dict[str, tuple[str, ...]]  # For each operator, the cases that need it.


@functools.cache
def built_in() -> list[MissingOperator]:
    tables = tomllib.loads(FILE.read_text(encoding="utf-8"))["exporter"]
    return [
        MissingOperator(
            runners=each.runners,
            error=each.error.replace("{}", operator),
            documented=f"{each.name} lacks {operator} in {each.package} {each.version}",
            cases=cases,
            exporter=each.name,
            operator=operator,
            package=each.package,
            version=each.version,
        )
        for each in msgspec.convert(tables, list[_Exporter])
        for operator, cases in each.lacks.items()
    ]
