"""The globals of case files as they were at import, before a model could fill a cache in them."""

import sys
from typing import Any

from ...cases.case_files import CASE_PACKAGES

_NOTED: dict[str, dict[str, Any]] = {}


def note_first_values() -> None:
    """Call this once the case files are imported, and before a model is built."""
    for name, module in list(sys.modules.items()):
        if name.startswith(CASE_PACKAGES) and name not in _NOTED:
            own = {key: value for key, value in vars(module).items() if not key.startswith("__")}
            _NOTED[name] = _copied(own, {})


def first_values(module: str) -> dict[str, Any]:
    return _NOTED.get(module, {})


def _copied(value: Any, copies: dict[int, Any]) -> Any:
    """Copies plain containers, and shares all else. `copies` ends a container that holds itself."""
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, dict):
        mapping = copies[id(value)] = {}
        mapping.update({key: _copied(item, copies) for key, item in value.items()})
        return mapping
    if isinstance(value, list):
        items = copies[id(value)] = []
        items.extend(_copied(item, copies) for item in value)
        return items
    return set(value) if isinstance(value, set) else value
