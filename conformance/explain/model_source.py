"""The lines of a repro that build a case's model, and give it weights and inputs."""

import keyword
import re
from collections.abc import Sequence

from .. import trees
from ..cases import variants
from .program import Program
from .repro_parts import ReproParts
from .value_source import quoted

_TAKEN = {"x", "model", "rng", "actual", "expected", "example", "keras", "layers", "ops", "np"}


def building(parts: ReproParts, program: Program, *, named: bool = False) -> list[str]:
    """Ends with `model`. With `named`, even a lone input gets its name."""
    if parts.is_routine:
        seeding = f"keras.utils.set_random_seed({parts.seed})"
        return [seeding, "def model(x, training=False):", f"    return {program.outputs}"]
    scene = parts.scene
    names = ["inputs"] if len(scene.names) == 1 else [_identifier(n) for n in scene.names]
    statements, outputs = program.lines(names)
    lines = [f"keras.utils.set_random_seed({parts.seed})"] if scene.training else []
    for name, given, tensor in zip(names, scene.names, scene.tensors, strict=True):
        shape = tensor.symbolic_shape
        arguments = [str(shape[1:]) if shape[:1] == (None,) else f"batch_shape={shape}"]
        arguments += [f'dtype="{tensor.dtype}"'] if tensor.dtype != "float32" else []
        # Runtimes take several inputs by name, and put names in their errors.
        arguments += [f"name={quoted(given)}"] if len(names) > 1 or named else []
        lines.append(f"{name} = keras.Input({', '.join(arguments)})")
    lines += statements
    if not parts.returns_model:
        return [*lines, f"model = keras.Model({packed(scene.inputs, names)}, {outputs})"]
    ones = [f'np.ones({t.shape(scene.traced)}, "{t.dtype}")' for t in scene.tensors]
    return [
        *lines,
        f"model = {outputs}",
        f"model({packed(scene.inputs, ones)})",
        f"symbolic = {packed(scene.inputs, names)}",
    ]


def weights(parts: ReproParts) -> list[str]:
    lines = [f"rng = np.random.default_rng({parts.seed})"]
    if parts.weights:
        lines.append(f"model.set_weights([{', '.join(parts.weights)}])")
    if parts.finalize:
        lines += [
            "for each in model._flatten_layers():",
            '    if each.weights and hasattr(each, "finalize_state"):',
            "        each.finalize_state()",
        ]
    return lines


def inputs(parts: ReproParts) -> list[str]:
    """Draws `x`, and so comes after `weights`."""
    lines = [f"x = {packed(parts.scene.inputs, parts.inputs)}"]
    has_strings = any(tensor.dtype == "string" for tensor in parts.scene.tensors)
    if has_strings and parts.scene.backend == "tensorflow":
        lines.append("x = keras.tree.map_structure(keras.ops.convert_to_tensor, x)")
    return lines


def last_of(call: str, repeat: int) -> str:
    return call if repeat == 1 else f"[{call} for _ in range({repeat})][-1]"


def settings(variant: Sequence[str]) -> list[tuple[str, str, str]]:
    """What the variant sets in `keras.config`: name, value, and default."""
    found = []
    if "global_channels_first" in variant:
        found.append(("image_data_format", '"channels_first"', '"channels_last"'))
    if policy := variants.on_axis(variant, "policy"):
        found.append(("dtype_policy", f'"{policy}"', '"float32"'))
    return found


def packed(structure: object, sources: list[str]) -> str:
    marks = [f"\0{index}\0" for index in range(len(sources))]
    text = repr(trees.pack(structure, marks))
    return re.sub(r"'\\x00(\d+)\\x00'", lambda found: sources[int(found[1])], text)


def _identifier(name: str) -> str:
    word = re.sub(r"\W", "_", name)
    clashes = word in _TAKEN or keyword.iskeyword(word) or re.fullmatch(r"(y|layer)\d*|\d.*", word)
    return f"input_{word}" if clashes else word
