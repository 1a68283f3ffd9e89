"""`model.export(format="tf_saved_model")`, called through `serve` or as a server calls it."""

from collections.abc import Sequence
from typing import Any

from conformance import Cost, Dim, Loaded, Path, Scene, Script, Spec, Subject, trees
from conformance.cases.ranks import Rank

from . import _jax
from ._interface import OUTPUTS, broken_inputs, broken_outputs, by_number, inputs_of
from ._lives import with_lives
from ._model_export import export_model, export_source
from ._source import FLAT_X, source_of


def _options(scene: Scene) -> dict[str, Any]:
    """JAX must be told which dimensions are the same, and how small they can be."""
    dims = {dim for tensor in scene.tensors for dim in tensor.dims}
    given: dict[str, Any] = {"with_gradient": False} if "gradient" in scene.options else {}
    if any(dim != Dim("batch") for dim in dims):
        given["polymorphic_shapes"] = [trees.map_leaves(_jax.shape, scene.inputs)]
        if bounds := _jax.constraints(scene):
            given["polymorphic_constraints"] = bounds
    return {"jax2tf_kwargs": given} if given and scene.backend == "jax" else {}


def export(subject: Subject) -> None:
    export_model(subject, "saved", "tf_saved_model", **_options(subject))


def declared_shape(tensor: Any) -> Any:
    if tensor is None:
        return ()
    return None if tensor.shape.rank is None else tuple(tensor.shape.as_list())


def broken_ports(saved: Any, promised: Any, outputs: Any) -> list[str]:
    if "serving_default" not in saved.signatures:
        return ["it has no signature called serving_default"]
    signature = saved.signatures["serving_default"]
    found = [(name, s.dtype.name) for name, s in signature.structured_input_signature[1].items()]
    names = list(signature.structured_outputs)
    return broken_inputs(promised, found, False) + broken_outputs(outputs, names)


def call_as_a_server(saved: Any, names: Sequence[str], flat: list[Any]) -> list[Any]:
    import tensorflow as tf

    feeds = dict(zip(names, map(tf.convert_to_tensor, flat), strict=True))
    outputs = saved.signatures["serving_default"](**feeds)
    return [outputs[name] for name in by_number(outputs)]


def load(subject: Subject) -> Loaded:
    import tensorflow as tf

    def spec(tensor: Any) -> Spec:
        if tensor is None:
            return Spec((), "none")
        kinds = {tf.SparseTensorSpec: "sparse ", tf.RaggedTensorSpec: "ragged "}
        return Spec(declared_shape(tensor), kinds.get(type(tensor), "") + tensor.dtype.name)

    saved = tf.saved_model.load(str(subject.folder / "saved"))
    (function,) = saved.serve.concrete_functions

    def call(inputs: Any) -> Any:
        """This keeps `saved` alive. With only `saved.serve`, its variables would be freed."""
        if "signature" in subject.options:
            return subject.pack(call_as_a_server(saved, subject.names, trees.flatten(inputs)))
        return saved.serve(inputs)

    return Loaded(
        call,
        list(map(spec, trees.flatten(function.structured_input_signature))),
        list(map(spec, trees.flatten(function.structured_outputs))),
        graph=lambda: _graph(function.graph),
        interface=lambda: broken_ports(saved, inputs_of(subject), subject.outputs),
    )


def _graph(graph: Any) -> str:
    bodies = [
        graph.as_graph_def().node,
        *(f.node_def for f in graph.as_graph_def().library.function),
    ]
    return "\n".join(f"{n.name} = {n.op}({', '.join(n.input)})" for body in bodies for n in body)


def script(scene: Scene) -> Script:
    lines = export_source(scene, "saved", "tf_saved_model", **_options(scene))
    outputs = "keras.tree.flatten(saved.serve.concrete_functions[0].structured_outputs)"
    as_a_server = f"call_as_a_server(saved, {list(scene.names)}, {FLAT_X})"
    return Script(
        [*lines, 'saved = tf.saved_model.load("saved")'],
        as_a_server if "signature" in scene.options else "saved.serve(x)",
        ["tensorflow as tf"],
        f"list(map(declared_shape, {outputs}))",
        source_of(declared_shape, by_number, call_as_a_server)
        + source_of(broken_inputs, broken_outputs, broken_ports),
        interface=f"broken_ports(saved, {inputs_of(scene)}, {OUTPUTS})",
    )


COSTS = {
    "tensorflow": Cost.EXPORT.reaching(Rank.VALUES),
    "jax": Cost.SLOW_EXPORT.reaching(Rank.VALUES),
}
PATH = with_lives(
    Path(
        "saved_model",
        COSTS,
        load,
        script,
        export,
        {"*": ["tensorflow"]},
        options={"gradient": ["off"], "signature": ["serving_default"]},
        variations={backend: ["signature=serving_default"] for backend in COSTS},
        ops_on=[*COSTS],
        standard_ops_on=["tensorflow"],
        standalone=True,
        packs_on=["tensorflow"],
        shipped=True,
        file="saved",
    )
)
