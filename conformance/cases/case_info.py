"""Cases as plain data, which the controller and the judge use in place of the case files."""

from dataclasses import dataclass, field
from typing import Any

from . import variants
from .case import Case
from .grid import Kind
from .ids import grid_name
from .ranks import Rank
from .tensors import Dim


@dataclass(frozen=True)
class CaseInfo:
    id: str
    args: dict[str, Any]  # Here a sequence is a tuple, and a `Lazy` is its label.
    variant: tuple[str, ...]
    sizes: list[dict[str, int]]  # Exporters trace the model at the first of these.
    axes: list[tuple[int | str, ...]]  # Each input's axes: a size, or the name of a `None` axis.
    dtypes: list[str]
    rank: Rank = Rank.SMOKE
    batched: bool = True
    random: bool = False
    vacuous: bool = False
    repeat: int = 1
    raising: list[dict[str, int]] = field(default_factory=list)  # Sizes that must be rejected.
    differentiable: bool = True
    deep: bool = False
    standalone: bool = False
    tolerance: float | None = None  # The user's own, as a share of the outputs' scale.
    kind: Kind = Kind.MODEL
    precision: str = "float32"
    resolution: float = 0.0
    built_in: bool = False
    longest_resized: int = 0
    reference: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "args", {n: _tuples(v) for n, v in self.args.items()})

    @property
    def grid(self) -> str:
        return grid_name(self.id)

    @property
    def is_whole_model(self) -> bool:
        """It is about how a model is put together, and not about one layer."""
        return self.id.startswith("models/")

    @property
    def has_many_answers(self) -> bool:
        """As with eigenvectors. Properties then say whether an export's outputs are right."""
        return self.random and self.kind is Kind.OP

    @property
    def training(self) -> bool:
        return "training" in self.variant

    @property
    def seeded(self) -> bool:
        """Whether the layer has a seed. A random case that does not vary `seed` always sets one."""
        return self.args.get("seed", 0) is not None

    @property
    def compute_dtype(self) -> str:
        """The narrowest float type that the case computes in."""
        narrow = [dtype for dtype in self.dtypes if dtype in ("bfloat16", "float16")]
        return min(variants.compute_dtype(self.variant), *narrow, self.precision)


def describe(case: Case, rank: Rank = Rank.SMOKE) -> CaseInfo:
    return CaseInfo(
        id=case.id,
        args=case.args,
        variant=variants.in_order(case.variant),
        sizes=case.sizes,
        axes=[tuple(a.name if isinstance(a, Dim) else a for a in t.axes) for t in case.tensors],
        dtypes=[tensor.dtype for tensor in case.tensors],
        rank=rank,
        batched=case.batched,
        random=bool(case.ask(case.grid.behaviour.random)),
        vacuous=case.is_vacuous,
        repeat=case.ask(case.grid.behaviour.repeat),
        raising=[sizes for sizes in case.sizes if case.must_raise(sizes)],
        differentiable=bool(case.ask(case.grid.abilities.differentiable)),
        deep=case.grid.sampling.deep,
        standalone=case.grid.abilities.standalone,
        tolerance=case.grid.numerics.tolerance,
        kind=case.grid.kind,
        precision=case.ask(case.grid.numerics.precision),
        resolution=case.grid.numerics.resolution,
        built_in=case.grid.sampling.built_in,
        longest_resized=case.grid.numerics.longest_resized,
        reference=case.grid.numerics.reference,
    )


def _tuples(value: Any) -> Any:
    """Turns lists into tuples, so that a case that was read from JSON equals the live one."""
    if isinstance(value, list | tuple):
        return tuple(map(_tuples, value))
    return getattr(value, "label", value)
