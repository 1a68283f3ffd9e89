"""Checks the shapes that ONNX infers inside loops and branches. Repros contain these functions.

A runtime cannot output a tensor from within a subgraph. So each subgraph gets nodes that compare
its tensors' shapes with what is declared, and one more output: the number of a false claim, or 0.
"""

from typing import Any


def add_node(graph: Any, kind: str, *inputs: Any, **attributes: Any) -> str:
    """An input that is a list becomes a constant."""
    import uuid

    import numpy as np
    import onnx

    names = []
    for each in inputs:
        if isinstance(each, list):
            constant = onnx.numpy_helper.from_array(np.array(each, "float32"))
            each = add_node(graph, "Constant", value=constant)
        names.append(each)
    name = f"audit_{uuid.uuid4().hex}"
    graph.node.append(onnx.helper.make_node(kind, names, [name], **attributes))
    return name


def false_claim_in(graph: Any, claims: list[str], is_inner: bool = False) -> str | None:
    """Returns the tensor with the false claim's number. `claims` gets the words for each."""
    import onnx

    kinds, numbers = onnx.TensorProto, []
    types = {port.name: port.type.tensor_type for port in [*graph.value_info, *graph.output]}
    for index in range(len(graph.node)):
        node = graph.node[index]
        for name in node.output if is_inner else []:
            if name not in types or not types[name].HasField("shape"):
                continue
            shape = [
                d.dim_value if d.HasField("dim_value") else None for d in types[name].shape.dim
            ]
            claims.append(f"in a subgraph, an output of {node.op_type} is not {tuple(shape)}")
            real = add_node(graph, "Cast", add_node(graph, "Shape", name), to=kinds.FLOAT)
            # Of the numbers after the sizes, the first is in its place only if the rank is right.
            real = add_node(graph, "Concat", real, [-1.0 - n for n in range(16)], axis=0)
            places = [axis for axis, size in enumerate([*shape, -1]) if size is not None]
            real = add_node(graph, "Gather", real, add_node(graph, "Cast", places, to=kinds.INT64))
            gaps = add_node(graph, "Sub", real, [size for size in [*shape, -1] if size is not None])
            gaps = add_node(graph, "Cast", add_node(graph, "Cast", gaps, to=kinds.BOOL), to=1)
            numbers.append(add_node(graph, "Mul", gaps, [len(claims)]))
        if node.op_type in ("If", "Loop", "Scan"):
            for body in (each.g for each in node.attribute if each.HasField("g")):
                inner = false_claim_in(body, claims, True)
                body.output.append(onnx.helper.make_tensor_value_info(inner, kinds.FLOAT, [1]))
            for each in node.attribute:
                if each.name in ("scan_output_axes", "scan_output_directions"):
                    each.ints.append(0)
            node.output.append(f"{inner}_outside")
            flat = add_node(graph, "Cast", [-1], to=kinds.INT64)
            numbers.append(add_node(graph, "Reshape", node.output[-1], flat))
    if not (numbers or is_inner):
        return None
    return add_node(graph, "ReduceMax", add_node(graph, "Concat", [0], *numbers, axis=0))
