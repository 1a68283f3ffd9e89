"""The lines of a repro that work out the other side of a law.

A law does not say which side is wrong, so its values on a faulty Keras are no reference. The
script computes both sides.
"""

from ..cases.tensors import Tensor
from ..records import law_names
from . import model_source
from .repro_parts import ReproParts
from .shrink import FailingCell


def other_side(failing: FailingCell, parts: ReproParts) -> list[str]:
    """Ends with `expected`. It may replace `model` and `x`, so it comes after `actual`."""
    law, case = failing.finding.references[0], failing.cell.case
    call = model_source.last_of(f"model(x, training={case.training})", case.repeat)
    lines = [f"# The reference: {law}."]
    if law == law_names.OTHER_LAYOUT and "global_channels_first" in case.variant:
        lines.append('keras.config.set_image_data_format("channels_last")')
    if (twin := parts.twin) and twin.program:
        lines += [*model_source.building(twin, twin.program), *model_source.weights(twin)]
    if law == law_names.ROWS_ALONE:
        rows = parts.scene.tensors[0].shape(failing.sizes)[0]
        return [
            *lines,
            f"rows = [keras.tree.map_structure(lambda a: a[i : i + 1], x) for i in range({rows})]",
            f"rows = [{call} for x in rows]",
            "expected = keras.tree.map_structure(lambda *a: keras.ops.concatenate(a), *rows)",
        ]
    if law == law_names.SAME_SEED:
        comment = "A layer's own seed must not depend on this one."
        lines.append(f"keras.utils.set_random_seed({parts.seed + 1})  # {comment}")
    elif law == law_names.MORE_PADDING:
        padded = "np.concatenate([{0}, np.zeros_like({0}[:, :1])], 1)"
        lines.append(_changed_inputs(parts, [padded if each else "{0}" for each in parts.masked]))
    elif law == law_names.OTHER_LAYOUT:
        return [*lines, *_in_other_layout(failing, parts, call)]
    return [*lines, f"expected = {call}"]


def _in_other_layout(failing: FailingCell, parts: ReproParts, call: str) -> list[str]:
    axes = [parts.channel_axes[len(tensor.axes)] for tensor in parts.scene.tensors]
    moves = ["{0}" if axis is None else f"np.moveaxis({{0}}, {axis}, -1)" for axis in axes]
    lines = [_changed_inputs(parts, moves), f"expected = keras.tree.flatten({call})"]
    seen = failing.cell.seen.call_at(failing.sizes)
    assert seen is not None
    (law,) = (law for law in seen.laws if law.source == law_names.OTHER_LAYOUT)
    for index, output in enumerate(law.outputs):
        if (axis := parts.channel_axes[output.values.ndim]) is not None:
            lines.append(f"expected[{index}] = keras.ops.moveaxis(expected[{index}], -1, {axis})")
    return lines


def _changed_inputs(parts: ReproParts, templates: list[str]) -> str:
    structure = parts.scene.inputs
    leaf = "x" if isinstance(structure, Tensor) else "keras.tree.flatten(x)[{}]"
    sources = [template.format(leaf.format(index)) for index, template in enumerate(templates)]
    return f"x = {model_source.packed(structure, sources)}"
