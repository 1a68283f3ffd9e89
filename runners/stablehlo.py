"""`jax.export` with symbolic dimensions, serialised to a file and read again."""

from typing import Any

from conformance import Cost, Loaded, Path, Scene, Script, Spec, Subject, trees

from . import _jax
from ._source import source_of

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


def _told(scene: Scene) -> tuple[list[str], list[str]]:
    return list(map(_jax.shape, scene.tensors)), _jax.constraints(scene)


def export(subject: Subject) -> None:
    (subject.folder / FILE).write_bytes(serialise(subject.model, subject.example, *_told(subject)))


def load(subject: Subject) -> Loaded:
    import jax

    def spec(value: Any) -> Spec:
        return Spec(tuple(n if isinstance(n, int) else None for n in value.shape), value.dtype.name)

    exported = jax.export.deserialize(bytearray((subject.folder / FILE).read_bytes()))
    outputs = exported.out_tree.unflatten(exported.out_avals)
    return Loaded(
        lambda inputs: subject.pack(exported.call(*trees.flatten(inputs))),
        list(map(spec, exported.in_avals)),
        [Spec((), "none") if each is None else spec(each) for each in outputs],
        graph=exported.mlir_module,
    )


def script(scene: Scene) -> Script:
    shapes, constraints = _told(scene)
    return Script(
        [
            f"written = serialise(model, example, {shapes!r}, {constraints!r})",
            "exported = jax.export.deserialize(bytearray(written))",
        ],
        "exported.call(*keras.tree.flatten(x))",
        ["jax"],
        "[[n if isinstance(n, int) else None for n in each.shape] for each in exported.out_avals]",
        source_of(serialise),
    )


COSTS = {"jax": Cost.SLOW_SIDE_EXPORT}
PATH = Path("stablehlo", COSTS, load, script, export, ops_on=["jax"], standalone=True, file=FILE)
