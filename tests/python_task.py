"""A task that has a worker evaluate one expression."""

import os
from dataclasses import dataclass
from typing import ClassVar

from conformance.records.observation import Failure


@dataclass(frozen=True)
class Evaluate:
    entry: ClassVar[str] = "python_task:evaluate"

    expression: str


def evaluate(task, context):
    return eval(task.expression, {"os": os, "Failure": Failure})
