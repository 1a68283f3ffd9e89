"""`model.export(format="litert")`, run by its signature in LiteRT's interpreter."""

from typing import Any

from conformance import Cost, Loaded, Path, Scene, Script, Spec, Subject, trees

from ._model_export import at_traced_sizes, export_model, export_source
from ._source import source_of

FILE = "model.tflite"


def export(subject: Subject) -> None:
    export_model(
        at_traced_sizes(subject) if subject.backend == "torch" else subject, FILE, "litert"
    )


def open_litert(file: str) -> Any:
    from ai_edge_litert.interpreter import Interpreter

    return Interpreter(model_path=file, num_threads=1).get_signature_runner()


def by_number(names: Any) -> list[str]:
    """`output_10` comes after `output_9`. The keys of a dict are sorted, as Keras sorts them."""
    numbered = all(name.rpartition("_")[0] == "output" for name in names)
    return sorted(names, key=lambda name: (len(name) if numbered else 0, name))


def call_litert(signature: Any, feeds: Any) -> list[Any]:
    taken = signature.get_input_details()
    outputs = signature(**{name: values for name, values in feeds.items() if name in taken})
    return [outputs[name] for name in by_number(outputs)]


def _names(scene: Scene, from_torch: bool) -> list[str]:
    """In Keras's flat order. From torch, an input is named after its place: `args_0_1`."""
    if not from_torch:
        return list(scene.names)
    places = (place.replace("'", "").replace("]", "") for place, _ in trees.walk(scene.inputs))
    return ["args_0" + place.replace("[", "_") for place in places]


def load(subject: Subject) -> Loaded:
    signature = open_litert(str(subject.folder / FILE))
    ports, results = signature.get_input_details(), signature.get_output_details()
    from_torch = all(name.startswith("args_") for name in ports)
    names = list(ports) if len(ports) == len(subject.names) == 1 else _names(subject, from_torch)

    def call(inputs: Any) -> Any:
        import numpy as np

        feeds = dict(zip(names, map(np.asarray, trees.flatten(inputs)), strict=True))
        return subject.pack(call_litert(signature, feeds))

    def graph() -> str:
        return "\n".join(op["op_name"] for op in signature._interpreter._get_ops_details())

    outputs = [_spec(results[name]) for name in by_number(results)]
    return Loaded(call, [ports.get(n) and _spec(ports[n]) for n in names], outputs, graph=graph)


def _spec(port: Any) -> Spec:
    shape = tuple(None if size < 0 else int(size) for size in port["shape_signature"])
    return Spec(shape, port["dtype"].__name__.replace("bytes_", "string").rstrip("_"))


def script(scene: Scene) -> Script:
    told = at_traced_sizes(scene) if scene.backend == "torch" else scene
    names = (
        "runner.get_input_details()"
        if len(scene.names) == 1
        else repr(_names(scene, scene.backend == "torch"))
    )
    return Script(
        [*export_source(told, FILE, "litert"), f'runner = open_litert("{FILE}")'],
        f"call_litert(runner, dict(zip({names}, map(np.asarray, keras.tree.flatten(x)))))",
        declared="[[None if size < 0 else int(size) for size in ports[name]['shape_signature']]"
        f' for ports in [open_litert("{FILE}").get_output_details()] for name in by_number(ports)]',
        definitions=source_of(open_litert, by_number, call_litert),
    )


PATH = Path(
    "litert",
    {"tensorflow": Cost.SIDE_EXPORT, "torch": Cost.SLOW_SIDE_EXPORT},
    load,
    script,
    export,
    requires={"*": ["ai_edge_litert"], "torch": ["litert_torch"]},
    static_on=["torch"],
    apart_on=["torch"],
    standalone=True,
    shipped=True,
    file=FILE,
)
