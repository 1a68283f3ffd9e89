"""The results page: one file, with its data, style and script inside."""

import base64
import hashlib
import re
from pathlib import Path
from typing import Any

import msgspec

from .page_data import page_data
from .run_overview import RunOverview

_PARTS = Path(__file__).with_name("page")
_SCRIPTS = ("base", "grid", "trend", "overview", "layer", "cause", "cell", "route")


def page(overview: RunOverview, heading: str, failure: str = "") -> str:
    """`failure` says why tonight has no results, where the page shows earlier ones."""
    script = "\n".join((_PARTS / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    filled = {
        "style": (_PARTS / "style.css").read_text(encoding="utf-8"),
        "script": script,
        "hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "data": "\n".join(map(_embedded, page_data(overview, heading, failure).items())),
    }
    template = (_PARTS / "index.html").read_text(encoding="utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda found: filled[found[1]], template)


def _embedded(part: tuple[str, Any]) -> str:
    """With no `<` left, no text can end its script element."""
    name, data = part
    text = msgspec.json.encode(data).decode().replace("<", "\\u003c")
    return f'<script type="application/json" id="{name}">{text}</script>'
