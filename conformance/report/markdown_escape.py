"""Puts text into Markdown so that it stays text."""

import re

from .terminal import printable


def text(words: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&|#!@~$])", r"\\\1", printable(words))


def code(words: str) -> str:
    ticks = _ticks(words, 1)
    pad = " " if "`" in words else ""
    return f"{ticks}{pad}{printable(words)}{pad}{ticks}"


def fenced(words: str, language: str) -> str:
    ticks = _ticks(words, 3)
    return f"{ticks}{language}\n{words.rstrip()}\n{ticks}"


def _ticks(words: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", words))])
