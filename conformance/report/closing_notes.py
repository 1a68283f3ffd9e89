"""What the terminal says of a run besides its failures: its scores, or whether a layer exports."""

from collections.abc import Iterator, Mapping, Sequence

from ..cases.case_info import CaseInfo
from ..ledger.entries import Entry
from ..paths import Runner
from ..records.run_folder import Header
from ..records.verdicts import Result
from .export_answers import Answer, Obstacle, answers
from .outcomes import MISLEADING, WORDS
from .scores import RULE, scores
from .subjects import op_name, subjects
from .terminal import count

_MOST_LOUD = 3  # Of an export's exceptions that are not silent.


def closing_notes(
    results: Sequence[Result], cases: Mapping[str, CaseInfo], entries: Sequence[Entry], run: Header
) -> Iterator[str]:
    if run.layers:
        found = answers(results, cases, {entry.id: entry for entry in entries})
        for name in _asked_about(run.layers, results, cases) if found else []:
            yield from ("", f"Can I export {name}?")
            lines = [line for answer in found.get(name, []) for line in _answer(answer)]
            yield from lines or ["  This run has no export of it."]
    scored = scores(results, cases, [run])
    if quotable := scored.quotable:
        yield from ("", f"Conformance scores for {scored.basis}", f"Each is {RULE}.")
        width = max(map(len, quotable))
        yield from (f"  {name:<{width}}  {score.words}" for name, score in quotable.items())


def _asked_about(
    given: Sequence[str], results: Sequence[Result], cases: Mapping[str, CaseInfo]
) -> list[str]:
    """Only a worker knows Keras's aliases, so one of those stands for all that was exported."""
    subject = subjects(results, cases)
    plain = [each.removeprefix("keras.").removeprefix("layers.") for each in given]
    plain = [op_name(each) if each.startswith("ops.") else each for each in plain]
    is_alias = [name not in subject.values() and "." not in name for name in plain]
    exported = (subject.get(r.case) for r in results if not Runner.parse(r.runner).is_keras)
    named = (name for name, alias in zip(plain, is_alias, strict=True) if not alias)
    return list(dict.fromkeys([*named, *filter(None, exported if any(is_alias) else [])]))


def _answer(answer: Answer) -> Iterator[str]:
    passes = [f"passes in {answer.passing} of {count(answer.cases, 'case')}"] * bool(answer.cases)
    silent = [f"SILENTLY WRONG in {count(answer.silent, 'case')}"] * bool(answer.silent)
    yield f"  {answer.runner}  {'; '.join([*passes, *silent])}"
    for trial, obstacles in answer.defaults:
        yield f"    {'default':<11} {trial.answer} {trial.axes}"
        for each in obstacles:
            yield from _reasons(each)
    if answer.way_out:
        yield f"    {'passes':<11} {answer.way_out.cell[0]}, {answer.way_out.axes}"
    for label, obstacles in (("exception", answer.exceptions), ("in a model", answer.in_models)):
        shown = _MOST_LOUD + sum(each.outcome in MISLEADING for each in obstacles)
        for each in obstacles[:shown]:
            extent = ", ".join(filter(None, [count(each.cases, "case"), each.condition]))
            yield f"    {label:<11} {WORDS[each.outcome]} in {extent}. See {each.example[0]}"
            yield from _reasons(each)
        if obstacles[shown:]:
            yield f"    {label:<11} {len(obstacles) - shown} more, which `report` puts on its page"


def _reasons(obstacle: Obstacle) -> Iterator[str]:
    cause = [f"Cause: {obstacle.title}"] * bool(obstacle.title)
    remedies = (f"Remedy: {each}" for each in obstacle.remedies)
    return (f"{'':18}{line}" for line in (obstacle.words, *cause, *remedies))
