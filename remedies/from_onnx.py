"""OpenVINO from an ONNX file, so that every remedy for ONNX serves it too."""

import pathlib

from conformance import Remedy, Subject, trees


def edit(file: pathlib.Path, subject: Subject) -> None:
    import openvino

    read = openvino.Core().read_model(file)
    for node in (node for node in read.get_ops() if node.get_type_name() == "TopK"):
        node.set_attribute("stable", True)  # As ONNX's is.
    ports = {port.any_name: port.get_node() for port in read.inputs}
    # In the order that Keras's own export gives them.
    names = trees.in_insertion_order(trees.pack(subject.inputs, subject.names))
    model = openvino.Model(read.get_results(), [ports[name] for name in names], subject.model.name)
    openvino.save_model(model, file.with_suffix(".xml"), compress_to_fp16=False)


REMEDY = Remedy(
    "from_onnx",
    "converted from an ONNX file",
    cures=["onnx-traces-none-as-1"],
    runners=["*/openvino"],
    cases=[],
    edit=edit,
    converts="onnx",
    instead_of="lookups",  # OpenVINO has no operators for text.
)
