"""The lookups of text as ONNX's `LabelEncoder` and string operators, before the numeric part."""

import pathlib
import string
from typing import Any

import numpy as np

from conformance import Remedy, Subject
from conformance.remedy import Interface

from ._frameworks import onnx
from ._interface import Ports
from ._lookups import Lookup, numeric_part
from ._onnx_file import editing, rename, set_nodes
from ._trace import ONNX

_OPSET = 20  # The first with `StringSplit` and `StringConcat`.
_TEXT = "text_lookups"  # On the model that is exported: each text input's `Tensor` and `Lookup`.


def interface(subject: Subject) -> Interface | None:
    if not (found := numeric_part(subject)):
        return None
    ports, (numeric, lookups) = Ports(subject), found
    if any(each.ngrams != [1] or each.split == "character" for each in lookups.values()):
        return None
    declared = ports.named(subject.inputs)
    vars(numeric.model)[_TEXT] = {name: (declared[name], each) for name, each in lookups.items()}
    return Interface(numeric, ports.named, ports.packed, {}, "", {n: declared[n] for n in lookups})


class _Writer:
    def __init__(self, prefix: str) -> None:
        self.prefix, self.nodes, self.declared = prefix, list[Any](), list[Any]()

    def add(self, operator: str, *inputs: str, outputs: int = 1, **attributes: Any) -> Any:
        names = [f"{self.prefix}/{len(self.nodes)}_{index}" for index in range(outputs)]
        self.nodes.append(onnx.helper.make_node(operator, inputs, names, **attributes))
        return names if outputs > 1 else names[0]

    def constant(self, values: Any) -> Any:
        array = np.array(values, object if isinstance(values, str) else "int64")
        return self.add("Constant", value=onnx.numpy_helper.from_array(array))


def _replaced(graph: _Writer, texts: str, old: str, new: str) -> Any:
    """ONNX replaces no character, and lowers only in a locale that a server may lack.

    So each text is split at the old character, and a loop joins its parts with the new one.
    """
    parts, counts = graph.add("StringSplit", texts, delimiter=old, outputs=2)
    body, kinds = _Writer(f"{parts}/body"), onnx.TensorProto
    step, goes, done = (f"{body.prefix}/{name}" for name in ("step", "goes", "done"))
    is_inner = body.add("Less", body.add("Add", step, body.constant(1)), counts)
    joint = body.add("Where", is_inner, body.constant(new), body.constant(""))
    part = body.add("StringConcat", body.add("Gather", parts, step, axis=1), joint)
    results = [body.add("Identity", goes), body.add("StringConcat", done, part)]
    types = [(kinds.INT64, []), (kinds.BOOL, []), (kinds.STRING, [None])]
    inputs, outputs = (
        [onnx.helper.make_tensor_value_info(n, *t) for n, t in zip(names, own, strict=True)]
        for names, own in (([step, goes, done], types), (results, types[1:]))
    )
    blank = graph.add("Expand", graph.constant(""), graph.add("Shape", texts))
    width = graph.add("Gather", graph.add("Shape", parts), graph.constant(1))
    loop = onnx.helper.make_graph(body.nodes, body.prefix, inputs, outputs)
    joined = graph.add("Loop", width, "", blank, body=loop)
    graph.declared.append(onnx.helper.make_tensor_value_info(joined, *types[2]))
    return joined


def _ids(graph: _Writer, name: str, lookup: Lookup) -> Any:
    swaps = dict.fromkeys(lookup.strip, "")
    swaps |= {each: each.lower() for each in string.ascii_uppercase * lookup.lower}
    swaps |= dict.fromkeys("\t\n\v\f\r" if lookup.split else "", " ")
    texts = graph.add("Reshape", name, graph.constant([-1]))
    for old, new in swaps.items():
        texts = _replaced(graph, texts, old, new)
    vocabulary = lookup.vocabulary
    if lookup.split:  # It pads the shorter rows with empty words.
        texts, vocabulary = graph.add("StringSplit", texts, outputs=2)[0], {**vocabulary}
        vocabulary[""] = lookup.padding
    table: dict[str, Any] = {
        "keys_strings": list(vocabulary),
        "values_int64s": list(vocabulary.values()),
    }
    ids = graph.add(
        "LabelEncoder", texts, domain="ai.onnx.ml", default_int64=lookup.unknown, **table
    )
    if not lookup.split:
        return graph.add("Reshape", ids, graph.add("Shape", name))
    if not lookup.length:
        return ids
    ids = graph.add("Pad", ids, graph.constant([0, 0, 0, lookup.length]), graph.constant(0))
    return graph.add("Slice", ids, *map(graph.constant, ([0], [lookup.length], [1])))


def edit(file: pathlib.Path, subject: Subject) -> bool:
    holders = [each for each in subject.model._flatten_layers() if _TEXT in vars(each)]
    if not holders:
        return False
    with editing(file) as model:
        (opset,) = (each for each in model.opset_import if each.domain == "")
        lookups = vars(holders[0])[_TEXT]
        if opset.version < _OPSET and any(
            e.split or e.lower or e.strip for _, e in lookups.values()
        ):
            model.CopyFrom(onnx.version_converter.convert_version(model, _OPSET))
        if all(each.domain != "ai.onnx.ml" for each in model.opset_import):
            model.opset_import.add(domain="ai.onnx.ml", version=2)
        for port in [each for each in model.graph.input if each.name in lookups]:
            (tensor, lookup), graph = lookups[name := port.name], _Writer(f"{port.name}/lookup")
            ids = graph.add("Cast", _ids(graph, name, lookup), to=onnx.TensorProto.INT32)
            rename(model.graph, {name: ids})
            model.graph.value_info.extend([port, *graph.declared])
            set_nodes(model.graph, [*graph.nodes, *model.graph.node])
            dims = port.type.tensor_type.shape.dim
            axes = [size or dims[at].dim_param for at, size in enumerate(tensor.symbolic_shape)]
            port.CopyFrom(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.STRING, axes))
    return True


REMEDY = Remedy(
    "lookups",
    "its lookups of text written as ONNX's LabelEncoder and string operators",
    cures=[],
    runners=["tensorflow/onnx", *ONNX],
    cases=["preprocessing/text_vectorization"],
    interface=interface,
    edit=edit,
)
