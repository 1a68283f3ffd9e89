"""A model as a short program of public Keras calls, which can be cut down and printed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

# Variables stand in source as ⟦number⟧, and get their names when the program is printed.
_VARIABLE = re.compile(r"⟦(\d+)⟧")


def variable(number: int) -> str:
    return f"⟦{number}⟧"


def variables(source: str) -> list[int]:
    return [int(number) for number in _VARIABLE.findall(source)]


@dataclass(frozen=True)
class Argument:
    name: str | None  # `None` for a positional one.
    source: str
    optional: bool = False

    def __str__(self) -> str:
        return f"{self.name}={self.source}" if self.name else self.source


@dataclass(frozen=True)
class Statement:
    """`results = callee(arguments)`. A step without results prepares the layer in its callee."""

    results: str
    callee: str
    arguments: tuple[Argument, ...]
    makes_object: bool = False

    @property
    def expression(self) -> str:
        listed = list(map(str, self.arguments))
        if "{}" in self.callee:  # An operator.
            return self.callee.format(*listed)
        return f"{self.callee}({', '.join(listed)})"

    def rewritten(self, old: str, new: str) -> "Statement":
        arguments = tuple(replace(a, source=a.source.replace(old, new)) for a in self.arguments)
        return replace(self, callee=self.callee.replace(old, new), arguments=arguments)


@dataclass(frozen=True)
class Program:
    inputs: int  # The first variables are the model's inputs, in flat order.
    steps: tuple[Statement, ...]
    outputs: str
    imports: tuple[str, ...] = ()
    definitions: tuple[str, ...] = ()  # The source of custom layers and functions.

    def pruned(self) -> "Program":
        needed, kept = set(variables(self.outputs)), []
        for step in reversed(self.steps):
            if needed.intersection(variables(step.results or step.callee)):
                needed.update(variables(step.expression))
                kept.append(step)
        return replace(self, steps=tuple(reversed(kept)))

    def without(self, step: Statement, source: str) -> "Program":
        """What took the step's result takes `source` instead."""
        steps = (each.rewritten(step.results, source) for each in self.steps if each is not step)
        outputs = self.outputs.replace(step.results, source)
        return replace(self, steps=tuple(steps), outputs=outputs).pruned()

    @property
    def _calls(self) -> list[Statement]:
        return [step for step in self.steps if step.results and not step.makes_object]

    def shorter(self) -> Iterator["Program"]:
        """Each way to end early. What remains is a part of this model, and so is legal too."""
        for step in self._calls:
            if step.results != self.outputs:
                yield replace(self, outputs=step.results).pruned()

    def altered(self) -> Iterator["Program"]:
        """Each way to leave out one layer, or to reset one argument. These may be illegal."""
        objects = {step.results for step in self.steps if step.makes_object}
        for step in self._calls:
            fed = [v for v in map(variable, variables(step.expression)) if v not in objects]
            for source in dict.fromkeys(fed) if _VARIABLE.fullmatch(step.results) else ():
                if (shorter := self.without(step, source)).steps:
                    yield shorter
        for step in self.steps:
            for argument in (argument for argument in step.arguments if argument.optional):
                plainer = replace(step, arguments=tuple(a for a in step.arguments if a != argument))
                yield replace(
                    self, steps=tuple(plainer if s is step else s for s in self.steps)
                ).pruned()

    def lines(self, inputs: list[str]) -> tuple[list[str], str]:
        """The statements, and the expression of the outputs."""
        used = variables(" ".join([*(step.expression for step in self.steps), self.outputs]))
        names, lines = dict(enumerate(inputs)), []
        counts = {"layer": 0, "y": 0}

        def spell(source: str) -> str:
            return _VARIABLE.sub(lambda found: names[int(found[1])], source)

        for step in self.steps:
            expression, made = spell(step.expression), variables(step.results)
            if step.makes_object and used.count(made[0]) == 1:
                names[made[0]] = expression
                continue
            for number in made:
                stem = "layer" if step.makes_object else "y"
                counts[stem] += 1
                names[number] = stem + (str(counts[stem]) if counts[stem] > 1 else "")
            lines.append(f"{spell(step.results)} = {expression}" if made else expression)
        return lines, spell(self.outputs)

    def source(self) -> str:
        """For `Edit.program`."""
        inputs = [f"input_{number}" for number in range(self.inputs)]
        lines, outputs = self.lines(inputs)
        body = "".join(f"    {line}\n" for line in [*lines, f"return {outputs}"])
        head = [
            "import keras",
            "import numpy as np",
            "from keras import layers, ops",
            *self.imports,
        ]
        return "\n".join([*head, *self.definitions, f"def outputs({', '.join(inputs)}):", body])
