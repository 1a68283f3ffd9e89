"""Tells two answers to one script apart."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..judge.compare import Reference, compare_declared
from ..records.differences import WrongValues
from ..records.observation import Output, Spec
from .tasks import Answer

Kind = Literal["raises", "answers", "refusal", "values", "shape", "dtype", "inference", "state"]
# A class may gain or lose a property, as a config may gain an entry, and behave as before.
_PROPERTY = re.compile(r"(\w+\(|str, )*\w+\.(?!get_config|_keras_mask|weights|variables|history)")


@dataclass(frozen=True)
class Difference:
    kind: Kind
    part: str  # An expression in the script's variables. Empty where one side raises.
    before: str
    now: str

    @property
    def rows(self) -> list[tuple[str, str]]:
        """What happens now and what did before, for a reader."""
        said = f"{self.part} is " * bool(self.part)
        return [("now", said + self.now), ("before", said + self.before)]


def precision(text: str, output: Output) -> str:
    """The narrowest float type that a script names, which bounds what its results can hold."""
    named = f"{text} {output.dtype}"
    narrow = next((dtype for dtype in ("bfloat16", "float16") if dtype in named), None)
    return narrow or (
        "float64" if output.dtype == "float64" and "float32" not in named else "float32"
    )


def compare(before: Output, now: Output, text: str, *, dtypes: bool = True) -> Difference | None:
    """`text` names the dtypes in use. The tolerance grows with the spread that `before` has."""
    a, b, part = before.values, now.values, before.place
    if a.shape != b.shape:
        return Difference("shape", part, f"of shape {a.shape}", f"of shape {b.shape}")
    if dtypes and (before.dtype, before.is_tensor) != (now.dtype, now.is_tensor):
        return Difference("dtype", part, _type(before), _type(now))
    if a.dtype == b.dtype and a.tobytes() == b.tobytes():
        return None
    if (a.dtype.kind in "US") != (b.dtype.kind in "US"):
        return Difference("dtype", part, _type(before), _type(now))
    now = Output(
        part, now.dtype, b.astype("float64") if a.dtype.kind == "f" and b.dtype.kind in "iub" else b
    )
    found = Reference("", [[before]], precision(text, before)).compare(0, [now]).difference
    if not isinstance(found, WrongValues):
        return None
    where = f" at the worst of {found.wrong} places in {found.total}" * (found.total > 1)
    return Difference("values", part, found.expected + " there" * bool(where), found.actual + where)


def fits(spec: Spec, real: Output, backend: str | None) -> bool:
    """Without a backend, only the shape counts."""
    return not compare_declared([Spec(spec.shape, spec.dtype)], [real], backend).differs


def differences(before: Answer, now: Answer, text: str) -> Iterator[Difference]:
    """The most telling come first."""
    if bool(before.raised) != bool(now.raised):
        yield _by_raising(before, now)
        return
    if before.raised and now.raised and (before.raised.fatal or now.raised.fatal):
        return
    # Initial weights, which `first` shows, matter less than what is computed from given ones.
    for part in sorted(before.outputs, key=lambda part: (part.startswith("first"), "." in part)):
        if part in now.outputs and (
            found := compare(before.outputs[part], now.outputs[part], text)
        ):
            yield found
    for part in (p for p in before.specs if now.specs.get(p, before.specs[p]) != before.specs[p]):
        yield Difference("inference", part, declared(before.specs[part]), declared(now.specs[part]))
    for part in (p for p in before.facts if now.facts.get(p, before.facts[p]) != before.facts[p]):
        yield Difference("state", part, before.facts[part], now.facts[part])
    if before.raised and now.raised:
        if before.raised.on_purpose != now.raised.on_purpose:
            yield Difference("refusal", "", f"it raises {before.raised}", f"it raises {now.raised}")
        return
    had, has = ([*each.outputs, *each.specs, *each.facts] for each in (before, now))
    for part in (p for p in had if p not in has and not _PROPERTY.match(p)):
        yield Difference("state", part, "there", "missing")
    for part in (p for p in has if p not in had and p.endswith("_keras_mask")):
        yield Difference("state", part, "missing", "there")


def _by_raising(before: Answer, now: Answer) -> Difference:
    if now.raised:
        return Difference("raises", "", "it answers", f"it raises {now.raised}")
    return Difference("answers", "", f"it raises {before.raised}", "it answers")


def _type(output: Output) -> str:
    return f"{'a tensor' if output.is_tensor else 'an array'} of {output.dtype}"


def declared(spec: Spec) -> str:
    return f"inferred as {spec.dtype} {spec.shape}"
