"""Recognises the errors by which a framework or a runtime says that a name of its is gone."""

import functools
import importlib.metadata
import inspect
import re

from .error_origin import Owner, callee, owner_of


def lacking(error: BaseException) -> str:
    """A sentence with the package, its version and the name. It is empty for any other error."""
    module, name = _missing(error)
    package = module.partition(".")[0]
    if not name or package == "keras" or owner_of(module) is not Owner.TESTED:
        return lacking(error.__cause__) if error.__cause__ else ""
    distribution = next(iter(_distributions().get(package, ())), None)
    if distribution is None:
        return ""
    return f"{distribution} {importlib.metadata.version(distribution)} has no {name}"


def _missing(error: BaseException) -> tuple[str, str]:
    """The module that lacks something, and the full name of that."""
    if isinstance(error, AttributeError) and error.name:
        if inspect.ismodule(error.obj):
            return error.obj.__name__, f"{error.obj.__name__}.{error.name}"
        holder = error.obj if inspect.isclass(error.obj) else type(error.obj)
        return holder.__module__, f"{holder.__name__}.{error.name}"
    if isinstance(error, ImportError) and error.name:
        inner = re.match(r"cannot import name '(\w+)'", str(error))
        is_part = isinstance(error, ModuleNotFoundError) and "." in error.name
        return error.name, f"{error.name}.{inner[1]}" if inner else error.name * is_part
    keyword = re.search(r"unexpected keyword argument '(\w+)'", str(error))
    if isinstance(error, TypeError) and keyword and (function := callee(error)):
        module = getattr(function, "__module__", None) or ""
        return module, f"argument `{keyword[1]}` of {module}.{function.__name__}"
    return "", ""


_distributions = functools.cache(importlib.metadata.packages_distributions)
