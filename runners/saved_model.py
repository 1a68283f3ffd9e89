"""`model.export(format="tf_saved_model")`, called through its `serve` endpoint."""

from typing import Any

from conformance import Cost, Dim, Loaded, Path, Scene, Script, Spec, Subject, trees

from . import _jax
from ._model_export import export_model, export_source
from ._source import source_of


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


def load(subject: Subject) -> Loaded:
    import tensorflow as tf

    def spec(tensor: Any) -> Spec:
        if tensor is None:
            return Spec((), "none")
        kinds = {tf.SparseTensorSpec: "sparse ", tf.RaggedTensorSpec: "ragged "}
        return Spec(declared_shape(tensor), kinds.get(type(tensor), "") + tensor.dtype.name)

    saved = tf.saved_model.load(str(subject.folder / "saved"))
    (function,) = saved.serve.concrete_functions
    return Loaded(
        # The lambda keeps `saved` alive. With only `saved.serve`, its variables would be freed.
        lambda inputs: saved.serve(inputs),
        list(map(spec, trees.flatten(function.structured_input_signature))),
        list(map(spec, trees.flatten(function.structured_outputs))),
        graph=lambda: _graph(function.graph),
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
    return Script(
        [*lines, 'saved = tf.saved_model.load("saved")'],
        "saved.serve(x)",
        ["tensorflow as tf"],
        f"list(map(declared_shape, {outputs}))",
        source_of(declared_shape),
    )


COSTS = {"tensorflow": Cost.EXPORT, "jax": Cost.SLOW_EXPORT}
PATH = Path(
    "saved_model",
    COSTS,
    load,
    script,
    export,
    {"*": ["tensorflow"]},
    options={"gradient": ["off"]},
    ops_on=["tensorflow"],
    standalone=True,
    packs_on=["tensorflow"],
    shipped=True,
    file="saved",
)
