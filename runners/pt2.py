"""`model.export(format="torch")`."""

from conformance import Cost, Loaded, Path, Scene, Script, Subject
from conformance.cases.ranks import Rank

from . import _exported_program, _torch
from ._lives import with_lives
from ._model_export import at_traced_sizes, export_model, export_source
from ._source import Source


def export(subject: Subject) -> None:
    # Keras would trace every `None` as 2, which is below the minimum of many models.
    shapes = _torch.dynamic_shapes(subject)
    export_model(at_traced_sizes(subject), _exported_program.FILE, "torch", dynamic_shapes=shapes)


def load(subject: Subject) -> Loaded:
    return _exported_program.load(subject, subject.model)


def script(scene: Scene) -> Script:
    fixed = at_traced_sizes(scene)
    lines = export_source(fixed, _exported_program.FILE, "torch", dynamic_shapes=Source("shapes"))
    lines.insert(0, _torch.dynamic_shapes_source(scene))
    return _exported_program.script(lines, "model", _torch.tensors_source(scene, "x"))


COSTS = {"torch": Cost.SLOW_SIDE_EXPORT.reaching(Rank.VALUES)}
PATH = with_lives(
    Path(
        "pt2",
        COSTS,
        load,
        script,
        export,
        standalone=True,
        standard_ops_on=["torch"],
        ops_on=["torch"],
        packs_on=["torch"],
        shipped=True,
        alternatives=["torch_export"],
        file=_exported_program.FILE,
    )
)
