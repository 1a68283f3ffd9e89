"""An error's text: the one line that says what went wrong, and a form that can be shared."""

import re
from pathlib import Path

_INNER = re.compile(
    r"^\s*(?:Caused by )?(?:[\w.]+\.)?(\w+(?:Error|Exception)): (\S.*)", re.MULTILINE
)
_WRAPPERS = re.compile(
    r"in user code|Graph execution error|Exception encountered when|Failed to \w+ the|"
    r"failed in the TorchScript|Error when tracing gradients|^\w+:\s*$"
)
# Keras's exports from torch put the same guesses before every error, on its line.
_GUESSES = re.compile(r"Failed to \w+ .*? Common causes: .*? Original error:\s*")
# Where in its source it was, before it says what happened.
_OPENVINO = re.compile(r"(failed at|Exception from) src/|^While validating|^Shape inference of")
# What runtimes say before they come to the point.
_PREAMBLE = re.compile(
    r": (\{\{function_node .*?\}\} ?|\[ONNXRuntimeError\] : \d+ : \w+ : "
    r"(Load model from .*? failed: ?)?(This is an invalid model\. (In Node, .* , Error )?)?"
    r"(.*Status Message: (\S+:\d+ .*?\) )?)?)"
)


def headline(text: str) -> str:
    """Frameworks wrap the real error in their own: the innermost one is the cause."""
    text = _GUESSES.sub("", text.partition("Arguments received by")[0])
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not lines:
        return ""
    line = lines[0]
    if _OPENVINO.search(line):
        said = [each for each in lines[1:] if not _OPENVINO.search(each)]
        gaps = [each.strip("- ") for each in said if each.startswith("-- ")]
        return f"{line.partition(':')[0]}: {(gaps or said or [line])[0]}"[:400]
    if _WRAPPERS.search(line):
        kind = line.partition(":")[0]
        nodes = [index for index, each in enumerate(lines) if each.startswith("[[{{node")]
        said = [each for each in lines[1:] if not _WRAPPERS.search(each)]
        if inner := [found for found in _INNER.findall(text) if not _WRAPPERS.search(found[1])]:
            line = ": ".join(inner[-1])
        elif summary := re.findall(r"^<class '(?:[\w.]+\.)?(\w+)'>: (.+)", text, re.MULTILINE):
            line = ": ".join(summary[-1])
        elif nodes or said:
            line = f"{kind}: {lines[nodes[0] - 1] if nodes else said[0]}"
    return _PREAMBLE.sub(": ", line, count=1)[:400]


def missing_operator(text: str) -> str | None:
    """The operator that a runtime lacks. LiteRT names it only at the end of a long message."""
    found = re.search(r"(?:\(Flex|No Op registered for )(\w+)", text)
    return found[1] if found else None


def signature(text: str) -> str:
    """A headline with `*` for what changes from case to case. It is a ledger pattern too."""
    varying = r"'[^']*[\d/][^']*'|\"[^\"]*[\d/][^\"]*\"|\([^()]*\d[^()]*\)|\[[^\[\]]*\]|\S*\d\S*"
    kind, _, rest = headline(text).partition(": ")
    general = re.sub(r"\*[\s*,:=x+-]*\*|\*", "*", re.sub(varying, "*", rest or kind))
    general = re.sub(r"\*[\W*]*\*", "*", general)
    return general[:110].strip(" *") or kind


def shareable(text: str) -> str:
    """Without colour codes and local paths, since reports get shared."""
    return without_local_paths(re.sub(r"\x1b\[[\d;]*m", "", text))


def without_local_paths(text: str) -> str:
    """Names each file from its package down."""
    text = re.sub(r"(?<![\w.])/[^\s\"':]*/(?:site-packages|dist-packages|python3\.\d+)/", "", text)
    text = re.sub(r"(?<![\w.])/[^\s\"':]*/(?=keras/src/)", "", text)
    text = re.sub(r"(?<![\w.])/[^\s\"':]*/conformance-cell-\w+/", "", text)
    return text if Path.home() == Path("/") else text.replace(f"{Path.home()}/", "~/")
