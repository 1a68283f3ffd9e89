"""`jax.export` with symbolic dimensions, serialised to a file and read again."""

from typing import Any

from conformance import Cost, Loaded, Path, Scene, Script, Spec, Subject, trees
from conformance.cases.ranks import Rank

from . import _jax
from ._source import FLAT_X, inline, source_of

FILE = "model.stablehlo"


def serialise(model: Any, example: Any, shapes: list[str], constraints: list[str]) -> bytes:
    import jax
    import keras

    weights = [[v.value for v in model.trainable_variables]]
    weights.append([v.value for v in model.non_trainable_variables])

    def forward(*flat: Any) -> Any:
        inputs = keras.tree.pack_sequence_as(example, flat)
        return keras.tree.flatten(model.stateless_call(*weights, inputs, training=False)[0])

    scope = jax.export.SymbolicScope(constraints)
    specs = [
        jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape, scope=scope), values.dtype)
        for shape, values in zip(shapes, keras.tree.flatten(example), strict=True)
    ]
    return bytes(jax.export.export(jax.jit(forward))(*specs).serialize())


def _symbolic_sizes(scene: Scene) -> tuple[list[str], list[str]]:
    return list(map(_jax.shape, scene.tensors)), _jax.constraints(scene)


def export(subject: Subject) -> None:
    (subject.folder / FILE).write_bytes(
        serialise(subject.model, subject.example, *_symbolic_sizes(subject))
    )


def deserialise(written: bytes) -> Any:
    import jax

    return jax.export.deserialize(bytearray(written))


def declared_shape(value: Any) -> Any:
    return tuple(size if isinstance(size, int) else None for size in value.shape)


def load(subject: Subject) -> Loaded:
    def spec(value: Any) -> Spec:
        return Spec(declared_shape(value), value.dtype.name)

    exported = deserialise((subject.folder / FILE).read_bytes())
    outputs = exported.out_tree.unflatten(exported.out_avals)
    return Loaded(
        lambda inputs: subject.pack(exported.call(*trees.flatten(inputs))),
        list(map(spec, exported.in_avals)),
        [Spec((), "none") if each is None else spec(each) for each in outputs],
        graph=exported.mlir_module,
    )


def script(scene: Scene) -> Script:
    shapes, constraints = _symbolic_sizes(scene)
    return Script(
        [
            f"written = serialise(model, example, {shapes!r}, {constraints!r})",
            *inline(deserialise, "exported"),
        ],
        f"exported.call(*{FLAT_X})",
        ["jax"],
        "list(map(declared_shape, exported.out_avals))",
        source_of(serialise, declared_shape),
    )


COSTS = {"jax": Cost.SLOW_SIDE_EXPORT.reaching(Rank.FIRST)}
PATH = Path(
    "stablehlo",
    COSTS,
    load,
    script,
    export,
    ops_on=["jax"],
    standard_ops_on=["jax"],
    standalone=True,
    file=FILE,
)
