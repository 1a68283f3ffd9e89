"""Runs every row of `--example` through a model and its artifact, one batch at a time."""

import gc
import heapq
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...judge.compare import Reference, compare_shapes
from ...judge.example_rows import compare_batch
from ...records.observation import Batch, Failure, Observation
from ...records.tolerance import Allowance
from ...worker.attempt import attempt
from ...worker.observe import with_own_spread
from ...worker.seeded_model import SeededModel
from ..profile import ModelProfile
from .example_batches import Batches
from .row_tally import Tally

_KEPT_BATCHES = 3


def compare_rows(
    seeded: SeededModel,
    call: Callable[[Any], Any],
    batches: Batches,
    profile: ModelProfile,
    seen: Observation,
) -> Observation:
    """Keeps each row's error, and the outputs of the few batches that are furthest off."""
    tally, worst, raised = Tally(batches), list[tuple[float, int, Batch]](), list[Batch]()
    allowance = Allowance(profile.tolerance, profile.resolution, profile.longest_resized)
    anchor = Reference("", [each.outputs for each in seen.calls], profile.precision, allowance)
    for first in range(0, batches.count, batches.size):
        # A call leaves its tensors in cycles, and a worker's collector seldom runs by itself.
        gc.collect(0)
        places = batches.places(first)
        if isinstance(own := attempt("run", seeded.run, batches.inputs(places)), Failure):
            places, refused = _without_refused_rows(seeded, batches, places)
            raised += refused or [
                Batch(first, min(batches.size, batches.count - first), failure=own)
            ]
            if isinstance(own := attempt("run", seeded.run, batches.inputs(places)), Failure):
                continue
        inputs, batch = (
            batches.inputs(places),
            Batch(first, min(batches.size, batches.count - first)),
        )
        batch = replace(batch, expected=batches.expected(places, own))
        if isinstance(actual := attempt("run", seeded.run, inputs, call), Failure):
            raised.insert(0, replace(batch, failure=actual))
            break
        batch = replace(batch, actual=actual)
        if compare_shapes(actual, batch.expected).differs:
            raised.insert(0, batch)
            break
        tally.add(batch, places)
        if seen.compression == "int8" or (share := compare_batch(batch, anchor).share) <= 1:
            continue
        if profile.tolerance is None:  # Only now is the costly spread worth measuring.
            spread = with_own_spread(seeded, None, inputs, own, profile.precision)
            batch = replace(batch, expected=batches.expected(places, spread))
            share = compare_batch(batch, anchor).share
        worst = heapq.nlargest(_KEPT_BATCHES, [*worst, (share, -first, batch)])
    kept = [*(batch for *_, batch in worst), *raised[:_KEPT_BATCHES]]
    return replace(seen, rows=tally.result(), batches=kept)


def _without_refused_rows(
    seeded: SeededModel, batches: Batches, places: np.ndarray
) -> tuple[np.ndarray, list[Batch]]:
    """Another row stands in for each one that the model raises on, so the rest are compared."""
    alone = {
        int(row): attempt("run", seeded.run, batches.inputs(np.full_like(places, row)))
        for row in np.unique(places)
    }
    refused = [
        Batch(row, 1, failure=found) for row, found in alone.items() if isinstance(found, Failure)
    ]
    is_refused = np.isin(places, [each.first for each in refused])
    return np.where(is_refused, places[np.argmin(is_refused)], places), refused
