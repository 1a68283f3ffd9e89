"""`model.export(format="litert")`, run by its signature in LiteRT's interpreter."""

import re
from typing import Any

import numpy as np

from conformance import Cost, Loaded, Path, Scene, Script, Spec, Subject, trees
from conformance.cases.ranks import Rank

from ._interface import OUTPUTS, Port, broken_inputs, broken_outputs, by_number, inputs_of
from ._lives import with_lives
from ._model_export import Known, at_traced_sizes, export_model, export_source
from ._source import FLAT_X, source_of

FILE = "model.tflite"


def _as_exported(scene: Known) -> Known:
    """Keras documents its export from torch as static."""
    return at_traced_sizes(scene) if scene.backend == "torch" else scene


def export(subject: Subject) -> None:
    export_model(_as_exported(subject), FILE, "litert")


def open_litert(file: str) -> Any:
    from ai_edge_litert.interpreter import Interpreter

    return Interpreter(model_path=file, num_threads=1).get_signature_runner()


class _Unsigned:
    """Makes a user's file that has no signature callable as one. Its ports go by position."""

    def __init__(self, interpreter: Any) -> None:
        self._interpreter = interpreter
        self._inputs = {f"input_{n}": p for n, p in enumerate(interpreter.get_input_details())}
        self._outputs = {f"output_{n}": p for n, p in enumerate(interpreter.get_output_details())}

    def get_input_details(self) -> dict[str, Any]:
        return self._inputs

    def get_output_details(self) -> dict[str, Any]:
        return self._outputs

    def __call__(self, **feeds: np.ndarray) -> dict[str, np.ndarray]:
        interpreter = self._interpreter
        for name, values in feeds.items():
            interpreter.resize_tensor_input(self._inputs[name]["index"], values.shape)
        interpreter.allocate_tensors()
        for name, values in feeds.items():
            interpreter.set_tensor(self._inputs[name]["index"], values)
        interpreter.invoke()
        return {name: interpreter.get_tensor(p["index"]) for name, p in self._outputs.items()}


def _open_given(file: str) -> Any:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path=file, num_threads=1)
    signatures = list(interpreter.get_signature_list())
    if not signatures:
        return _Unsigned(interpreter)
    return interpreter.get_signature_runner(min(signatures, key=lambda s: s != "serving_default"))


def _given_names(ports: dict[str, Any], subject: Subject) -> list[str]:
    """A user's file may call its inputs anything. Without the model's names, they go in order."""
    for names in (list(subject.names), _torch_names(subject)):
        if set(ports) <= set(names):
            return names
    by_tensor = {re.sub(r"^serving_default_|:\d+$", "", p["name"]): n for n, p in ports.items()}
    if set(by_tensor) == set(subject.names):
        return [by_tensor[name] for name in subject.names]
    numbers = {name: list(map(int, re.findall(r"\d+", name))) for name in by_tensor}
    is_numbered = len(set(map(tuple, numbers.values()))) == len(ports)
    ordered = sorted(by_tensor, key=numbers.__getitem__) if is_numbered else list(by_tensor)
    missing = [""] * (len(subject.names) - len(ordered))
    return [*(by_tensor[name] for name in ordered), *missing][: len(subject.names)]


def port_names(signature: Any, names: list[str], torch_names: list[str]) -> list[str]:
    """What the file calls each of the model's inputs, in Keras's flat order."""
    ports = signature.get_input_details()
    if len(ports) == len(names) == 1:
        return list(ports)
    return torch_names if all(name.startswith("args_") for name in ports) else names


def call_litert(signature: Any, names: list[str], flat: list[Any]) -> list[Any]:
    feeds = dict(zip(names, map(np.asarray, flat), strict=True))
    taken = signature.get_input_details()
    outputs = signature(**{name: values for name, values in feeds.items() if name in taken})
    return [outputs[name] for name in by_number(outputs)]


def output_ports(signature: Any) -> list[Any]:
    ports = signature.get_output_details()
    return [ports[name] for name in by_number(ports)]


def declared_shape(port: Any) -> Any:
    return tuple(None if size < 0 else int(size) for size in port["shape_signature"])


def _torch_names(scene: Scene) -> list[str]:
    """The export from torch names each input after its place in the structure: `args_0_1`."""
    places = (place.replace("'", "").replace("]", "") for place, _ in trees.walk(scene.inputs))
    return ["args_0" + place.replace("[", "_") for place in places]


def broken_ports(signature: Any, promised: Any, outputs: Any) -> list[str]:
    found = [
        (name, port["dtype"].__name__.replace("bytes_", "string").rstrip("_"))
        for name, port in signature.get_input_details().items()
    ]
    names = list(signature.get_output_details())
    return broken_inputs(promised, found, False) + broken_outputs(outputs, names)


def _promised(scene: Scene) -> list[Port]:
    """From torch the converter gets no names, and makes them from the inputs' places."""
    ports = inputs_of(scene)
    if scene.backend != "torch":
        return ports
    return [(name, dtype) for name, (_, dtype) in zip(_torch_names(scene), ports, strict=True)]


def load(subject: Subject) -> Loaded:
    is_given = subject.model is None
    signature = (_open_given if is_given else open_litert)(str(subject.folder / FILE))
    ports = signature.get_input_details()
    if is_given:
        names = _given_names(ports, subject)
    else:
        names = port_names(signature, list(subject.names), _torch_names(subject))

    results = output_ports(signature)

    def call(inputs: Any) -> Any:
        flat = map(_quantized, map(ports.get, names), trees.flatten(inputs))
        return subject.pack(list(map(_real, results, call_litert(signature, names, list(flat)))))

    def graph() -> str:
        return "\n".join(op["op_name"] for op in signature._interpreter._get_ops_details())

    return Loaded(
        call,
        [ports.get(name) and _spec(ports[name]) for name in names],
        list(map(_spec, results)),
        graph=graph,
        compression=_compression(signature) if is_given else "",
        interface=lambda: broken_ports(signature, _promised(subject), subject.outputs),
    )


def _quantized(port: Any, values: np.ndarray) -> np.ndarray:
    scale, zero = port["quantization"] if port else (0, 0)
    if not scale:
        return values
    limits = np.iinfo(port["dtype"])
    whole: np.ndarray = np.clip(np.round(values / scale) + zero, limits.min, limits.max)
    return whole.astype(port["dtype"])


def _real(port: Any, values: np.ndarray) -> np.ndarray:
    scale, zero = port["quantization"]
    return ((values.astype("float64") - zero) * scale).astype("float32") if scale else values


def _compression(signature: Any) -> str:
    tensors = signature._interpreter.get_tensor_details()
    if any(len(tensor["quantization_parameters"]["scales"]) for tensor in tensors):
        return "int8"
    return "float16" * any(tensor["dtype"] is np.float16 for tensor in tensors)


def _spec(port: Any) -> Spec:
    dtype = port["dtype"].__name__.replace("bytes_", "string").rstrip("_")
    return Spec(declared_shape(port), "float32" if port["quantization"][0] else dtype)


def script(scene: Scene) -> Script:
    return Script(
        [
            *export_source(_as_exported(scene), FILE, "litert"),
            f'runner = open_litert("{FILE}")',
            f"names = port_names(runner, {list(scene.names)}, {_torch_names(scene)})",
        ],
        f"call_litert(runner, names, {FLAT_X})",
        # A call resizes the tensors, so the declared shapes are read from a new interpreter.
        declared=f'list(map(declared_shape, output_ports(open_litert("{FILE}"))))',
        definitions=source_of(
            open_litert, by_number, port_names, call_litert, output_ports, declared_shape
        )
        + source_of(broken_inputs, broken_outputs, broken_ports),
        interface=f"broken_ports(runner, {_promised(scene)}, {OUTPUTS})",
    )


COSTS = {
    "tensorflow": Cost.SIDE_EXPORT.reaching(Rank.VALUES),
    "torch": Cost.SLOW_SIDE_EXPORT.reaching(Rank.VALUES),
}
PATH = with_lives(
    Path(
        "litert",
        COSTS,
        load,
        script,
        export,
        requires={"*": ["ai_edge_litert"], "torch": ["litert_torch"]},
        static_on=["torch"],
        apart_on=["torch"],
        packages={
            "ai-edge-litert": "google-ai-edge/LiteRT",
            "litert-torch": "google-ai-edge/litert-torch",
        },
        standalone=True,
        ops_on=[*COSTS],
        packs_on=["tensorflow"],
        shipped=True,
        file=FILE,
        runtime="Call it by get_signature_runner(), and read the outputs by name. The"
        " interpreter's own get_output_details() may list several in another order.",
    )
)
