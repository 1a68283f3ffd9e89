"""Checks what an ONNX file declares about its inner tensors. Repros contain these functions."""

from typing import Any

from ._onnx_subgraphs import false_claim_in


def open_up(file: str) -> Any:
    """Returns the file's faults and gaps, the declared shapes, and a session that outputs them."""
    import onnx
    import onnxruntime

    model, faults, gaps = onnx.load(file), [], []
    try:
        onnx.checker.check_model(file)
        model = onnx.shape_inference.infer_shapes(model, True, True, data_prop=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        faults.append("ONNX's checker rejects the file: " + " ".join(str(error).split())[:300])
    graph, declared = model.graph, {}
    ports = {port.name: port for port in [*graph.value_info, *graph.output]}
    for node in graph.node if not faults else []:
        for name in filter(None, node.output):
            kind = ports[name].type if name in ports else None
            if kind is None or not kind.WhichOneof("value"):
                gaps.append(f"an output of {node.op_type} has no type")
            elif kind.HasField("tensor_type") and not kind.tensor_type.elem_type:
                gaps.append(f"an output of {node.op_type} has no dtype")
            elif kind.HasField("tensor_type") and not kind.tensor_type.HasField("shape"):
                gaps.append(f"an output of {node.op_type} has no rank")
            # ONNX Runtime can return the dtypes that are numbered below 14 as NumPy arrays.
            elif kind.HasField("tensor_type") and kind.tensor_type.elem_type < 14:
                sizes = kind.tensor_type.shape.dim
                shape = [size.dim_value if size.HasField("dim_value") else None for size in sizes]
                declared[name] = (node.op_type, tuple(shape))
    outputs = [port.name for port in graph.output]
    declared = {name: claim for name, claim in declared.items() if name not in outputs}
    graph.output.extend(ports[name] for name in declared)
    inner: list[str] = []
    if not faults and (number := false_claim_in(graph, inner)):
        graph.output.append(onnx.helper.make_tensor_value_info(number, onnx.TensorProto.FLOAT, [1]))
    options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # Some operators have a kernel only once they are optimised.
    for level in (levels.ORT_DISABLE_ALL, levels.ORT_ENABLE_ALL):
        options.graph_optimization_level = level
        try:
            session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        except Exception as error:  # noqa: BLE001  (the runtime's errors share no other base)
            session = error
        else:
            break
    return faults, gaps, declared, session, level == levels.ORT_DISABLE_ALL, inner


def audit(opened: Any, feeds: Any) -> tuple[list[str], list[str], Any]:
    """Returns the false declarations, the missing ones, and the outputs of the unoptimised graph.

    In the place of the outputs stands the error, if the inner tensors could not be computed.
    """
    faults, gaps, declared, session, is_unoptimised, inner = opened
    if isinstance(session, Exception):
        return faults, gaps, session
    try:
        values = session.run(None, feeds)
    except Exception as error:  # noqa: BLE001
        return faults, gaps, error
    number = int(values.pop()[0]) if session.get_outputs()[-1].name.startswith("audit_") else 0
    count, false = len(values) - len(declared), []
    for (operator, shape), real in zip(declared.values(), values[count:], strict=True):
        sizes = zip(shape, real.shape, strict=False)
        if len(shape) != real.ndim or any(size not in (None, other) for size, other in sizes):
            false.append(f"an output of {operator} is declared as {shape}, and is {real.shape}")
    return [*false, *faults, *inner[:number][-1:]], gaps, values[:count] if is_unoptimised else None
