"""`torch.jit.trace`, saved to a file and loaded again."""

from conformance import Cost, Path, Scene, Script, Subject

from . import _torchscript
from ._torchscript import FILE, load


def export(subject: Subject) -> None:
    _torchscript.trace_of(subject).save(subject.folder / FILE)


def script(scene: Scene) -> Script:
    return _torchscript.script(scene, [*_torchscript.trace_source(scene), f'traced.save("{FILE}")'])


COSTS = {"torch": Cost.MINOR_EXPORT}
PATH = Path(
    "jit_trace",
    COSTS,
    load,
    script,
    export,
    standalone=True,
    file=FILE,
    retired=_torchscript.RETIRED,
)
