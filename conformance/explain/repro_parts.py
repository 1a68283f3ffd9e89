"""Everything that a script needs to rebuild a case, as source; and the task that collects it."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

from .. import trees
from ..cases import ids
from ..cases.case import Case
from ..cases.case_files import load
from ..cases.case_info import CaseInfo, describe
from ..cases.edits import Edit
from ..cases.tensors import Tensor
from ..cases.weights_and_inputs import Data, Sample, case_seed
from ..errors import UsageError
from ..paths import Runner, Scene
from .program import Sketch
from .value_source import Speller, Unspellable, array_source


@dataclass(frozen=True)
class Blueprint:
    sketch: Sketch | None  # None for an edited program, whose sketch the caller already has.
    scene: Scene
    seed: int
    weights: list[str]  # An expression for each.
    finalize: bool  # Some layer computes from copies of its weights.
    inputs: list[str]  # At the failing sizes, which they spell by name.
    example: list[str]  # At the traced sizes.
    check: str = ""  # The call of the property that failed.
    returns_model: bool = False  # The case made the model itself, and not its outputs.


@dataclass(frozen=True)
class Resolve:
    """The manifest of one case, or the reason why there is no such case."""

    folders: tuple[str, ...]
    case: str
    edit: Edit = Edit()

    def perform(self, bench: object) -> CaseInfo | str:
        grids = load(self.folders)
        try:
            return describe(ids.parse(self.case, grids).edited(self.edit))
        except UsageError as error:
            return str(error)


@dataclass(frozen=True)
class Draft:
    """A blueprint, or the reason why none can be written."""

    folders: tuple[str, ...]
    case: str
    runner: Runner
    seed: int
    sizes: dict[str, int]
    edit: Edit = Edit()
    failed_property: str = ""

    def perform(self, bench: object) -> Blueprint | str:
        try:
            return self._draft(ids.parse(self.case, load(self.folders)).edited(self.edit))
        except Unspellable as error:
            return f"{self.case} passes Keras {error}, for which no source can be written"

    def _draft(self, case: Case) -> Blueprint:
        from ..worker import build
        from ..worker.build_recorder import record
        from ..worker.observe import scene
        from .worker.recording_to_program import sketch

        recording, speller = record(case), Speller()
        model, seed = recording.model, case_seed(case, self.seed)
        variables = [] if model is None else model.weights
        data = Data(case, seed, variables)
        check = self._property_call(case, speller) if self.failed_property else ""
        bare = trees.map_leaves(Tensor.without_values, case.structure)
        return Blueprint(
            sketch=None if case.edit.program else sketch(recording, len(case.tensors), speller),
            scene=replace(scene(case, model, self.runner), inputs=bare),
            seed=seed,
            weights=[]
            if not any(data.draws)
            else [
                draw.source(tuple(weight.shape)) if draw else f"model.get_weights()[{index}]"
                for index, (draw, weight) in enumerate(zip(data.draws, variables, strict=True))
            ],
            finalize=model is not None and bool(build.caching_layers(model)),
            inputs=list(map(_input_source, case.tensors, data.samples(self.sizes))),
            example=[_input_source(None, sample) for sample in data.traced()],
            check=check,
            returns_model=recording.returns_model,
        )

    def _property_call(self, case: Case, speller: Speller) -> str:
        hook = next(h for h in case.grid.properties if h.__name__ == self.failed_property)
        moved = [case.channel_axis(rank) for rank in range(8)]
        offered = {name: speller.spell(value) for name, value in case.args.items()}
        names = list(case.inputs)
        offered |= {
            name: f"plain(x)[{i}]" if len(names) > 1 else "plain(x)" for i, name in enumerate(names)
        }
        offered |= {
            "output": "plain(actual)",
            "training": str(case.training),
            "variant": repr(set(case.variant)),
            "weights": "model.get_weights()",
        }
        body = 'np.array(keras.ops.convert_to_numpy(t), float if "float" in str(t.dtype) else None)'
        if axis := moved[-1]:
            body = f"np.moveaxis({body}, {axis}, -1) if t.ndim >= {moved.index(axis)} else {body}"
        speller.definitions["plain"] = (
            f"def plain(tensors):\n    return keras.tree.map_structure(lambda t: {body}, tensors)"
        )
        parameters = inspect.signature(hook).parameters
        rest = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        given = [n for n in offered if n in parameters or (rest and n in case.args)]
        return f"{speller.spell(hook)}({', '.join(f'{n}={offered[n]}' for n in given)})"


def _input_source(tensor: Any, sample: Sample) -> str:
    """With its tensor, the dimensions that are `None` are spelled by name."""
    if sample.draw is None:
        return array_source(sample.values)
    source = sample.draw.source(sample.values.shape)
    if tensor is not None and sample.kept is None and tensor.axes:
        axes = [str(getattr(axis, "name", axis)) for axis in tensor.axes]
        source = source.replace(
            f"{sample.values.shape})", f"({', '.join(axes)}{',' * (len(axes) == 1)}))"
        )
    if sample.kept is not None:
        spread = ", None" * (sample.values.ndim - 2)
        source = f"({source} * np.array({sample.kept.astype(int).tolist()})[...{spread}])"
    return f'{source}.astype("{sample.values.dtype.name}")'
