"""What is known about a user's model. In the run folder, it stands for a case file."""

import ast
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import msgspec

from .. import trees
from ..cases.sizes import distinct
from ..cases.tensors import Dim
from ..errors import UsageError

FORMAT = 1
FILE, EXAMPLE, WEIGHTS = "study.json", "example.npz", "weights.npz"
WHOLE, SEEDED = "model/whole", "model/whole[weights=seeded]"
Kind = Literal[
    "normal",
    "positive",
    "pixels",
    "fractions",
    "tokens",
    "mask",
    "bits",
    "words",
    "sentences",
    "adapted",
    "padded",
    "example",
]


@dataclass(frozen=True)
class Source:
    """Where the model comes from."""

    file: str
    function: str | None = None
    imports: tuple[str, ...] = ()  # Module names or files.
    search: tuple[str, ...] = ()  # Folders to import them from.
    unsafe: bool = False
    classes: str | None = None  # A file with custom objects from the caller's process.
    keras_home: str = ""  # The user's own, which holds the weights that they have downloaded.
    written_by: str = ""  # The version of Keras that saved the file.

    @property
    def is_from_keras_2(self) -> bool:
        return self.written_by.startswith("2.")


@dataclass(frozen=True)
class Input:
    name: str
    axes: tuple[int | str, ...]  # A size, or the name of a dimension.
    dtype: str
    kind: Kind = "normal"
    vocabulary: int = 0
    words: tuple[str, ...] = ()
    mean: Any = 0  # With `deviation`, nested lists that broadcast to the input's shape.
    deviation: Any = 1
    optional: bool = False
    is_audio: bool = False

    def shape(self, sizes: dict[str, int]) -> tuple[int, ...]:
        return tuple(sizes[axis] if isinstance(axis, str) else axis for axis in self.axes)


@dataclass(frozen=True)
class Decision:
    """A place where the user's Python looks into a tensor, with a side that was never tried."""

    place: str
    dims: tuple[str, ...] = ()  # The free sizes that it depends on. With none, it is about values.
    is_branch: bool = False  # It asks only for truth values, which a file can branch on.
    factor: float | None = None  # The float inputs take the other side when multiplied by this.

    def __str__(self) -> str:
        basis = " and ".join(self.dims) or "a tensor's values"
        return (
            f"{self.place} decides by {basis} in Python, and the file holds only the answer that"
            " was traced"
        )


@dataclass(frozen=True)
class ModelProfile:
    source: Source
    inputs: list[Input]
    layout: str  # The structure of the inputs, as a Python literal.
    dims: list[Dim] = field(default_factory=list)
    sizes: list[dict[str, int]] = field(default_factory=list)
    weights: tuple[str, ...] = ("own",)  # `own`, `seeded`, or both.
    vacuous: dict[str, str] = field(default_factory=dict)  # Why some weights prove nothing.
    stateful: bool = False
    tolerance: float | None = None
    backend: str = ""  # One on which the model is known to run.
    fixed: dict[str, int] = field(default_factory=dict)  # The sizes that a given artifact fixes.
    precision: str = "float32"  # The narrowest type that a layer computes in.
    has_sigmoid: bool = False
    compression: str = ""  # Of a given artifact: `int8` or `float16`.
    example_keys: tuple[str, ...] = ()  # Each input's array, if the example can be cut into rows.
    has_own_code: bool = False
    decisions: tuple[Decision, ...] = ()
    longest_resized: int = 0  # The longest axis that the model interpolates along.
    reference: str = ""  # The backend whose `eager` is the truth, if the user has named one.
    samples: bool = False  # It draws random numbers, so each call is given the same noise.
    # By the output's name: for each axis, the dimension that it equalled at every size.
    output_axes: dict[str, list[str | None]] = field(default_factory=dict)
    format: int = FORMAT

    @property
    def takes_text(self) -> bool:
        return any(each.dtype == "string" for each in self.inputs)

    @property
    def resolution(self) -> float:
        """Runtimes compute a sigmoid to about 1e-7, however near to 0 it is."""
        return 2.0**-21 * self.has_sigmoid

    @property
    def options(self) -> dict[str, Any]:
        """The options that the grids of the whole model and of its parts share."""
        return {
            # A trace can bake in the state after one call, which is right for the second.
            "repeat": 3 if self.stateful else 1,
            "deep": True,
            "tolerance": self.tolerance,
            "precision": self.precision,
            "resolution": self.resolution,
            "longest_resized": self.longest_resized,
            "reference": self.reference,
            "traced_apart": True,
        }

    def pack(self, leaves: list[Any]) -> Any:
        return trees.pack(ast.literal_eval(self.layout), leaves)

    @property
    def cases(self) -> dict[str, str]:
        """The id of the case for each kind of weights."""
        return dict(zip(self.weights, (WHOLE, SEEDED), strict=False))

    @property
    def telling(self) -> list[str]:
        """The cases whose weights are not vacuous."""
        return [case for weights, case in self.cases.items() if weights not in self.vacuous]

    def with_fixed(self, fixed: dict[str, int]) -> "ModelProfile":
        """The profile of an artifact that takes only these sizes of some dimensions."""
        return replace(
            self,
            inputs=[
                replace(i, axes=tuple(fixed.get(str(a), a) for a in i.axes)) for i in self.inputs
            ],
            dims=[dim for dim in self.dims if dim.name not in fixed],
            sizes=distinct({n: s for n, s in row.items() if n not in fixed} for row in self.sizes),
            decisions=tuple(d for d in self.decisions if not (d.dims and {*d.dims} <= {*fixed})),
            fixed=fixed,
        )


def write_profile(folder: Path, profile: ModelProfile) -> None:
    (folder / FILE).write_bytes(msgspec.json.format(msgspec.json.encode(profile)))


def read_profile(folder: Path) -> ModelProfile:
    try:
        text = (folder / FILE).read_bytes()
        if msgspec.json.decode(text).get("format") != FORMAT:
            raise UsageError(f"{folder / FILE} has another format. Upgrade keras-conformance.")
        return msgspec.json.decode(text, type=ModelProfile)
    except (OSError, msgspec.DecodeError) as error:
        raise UsageError(f"{folder / FILE} is damaged ({error}). Run `check` again.") from None
