"""A result to keep in git, and what changed since one was kept.

It holds no time, run id, address or answer, so two saves differ only where the results do.
"""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Literal

from pydantic import ValidationError

from bench import git
from bench.errors import BenchError
from bench.files import read_text, write_whole
from bench.gate.results import GRADES, GateResult, QuestionResult
from bench.records import Figure, Record
from bench.suites.folding import fold

_DIGITS = 6


class SavedQuestion(Record):
    question: str
    grades: dict[str, float]
    faults: list[str]


class SavedRun(Record):
    suite: str
    subject: str
    labels: dict[str, str]
    k: int | None
    figures: dict[str, float]
    questions: list[SavedQuestion]


class SavedResults(Record):
    """The whole file."""

    format: Literal[1]
    commit: str | None
    runs: list[SavedRun]


def saved_run(result: GateResult) -> SavedRun:
    run = result.run
    return SavedRun(
        suite=run.suite,
        subject=result.subject,
        labels=dict(sorted(run.setup.labels.items())),
        k=run.job.k if run.job and run.setup.target else None,
        figures=_rounded(_figures_to_save(result.figures)),
        questions=[_saved_question(question) for question in result.questions],
    )


def _figures_to_save(figures: list[Figure]) -> dict[str, float]:
    """The overall grades. Where nothing is graded, as in the speed suite, every figure."""
    overall = {figure.metric: figure.value for figure in figures if figure.case is None}
    grades = {name: overall[name] for name in GRADES if name in overall}
    if grades:
        return grades
    return {f"{figure.metric} {figure.case or ''}".strip(): figure.value for figure in figures}


def _saved_question(question: QuestionResult) -> SavedQuestion:
    faults = [fault.without_reply for attempt in question.attempts for fault in attempt.faults]
    return SavedQuestion(
        question=question.case.question or "",
        grades=_rounded(question.grades),
        faults=list(dict.fromkeys(faults)),
    )


def _rounded(values: dict[str, float]) -> dict[str, float]:
    return {name: round(value, _DIGITS) for name, value in values.items()}


def write_saved(path: Path, results: Sequence[GateResult]) -> None:
    saved = SavedResults(format=1, commit=_commit(), runs=list(map(saved_run, results)))
    write_whole(path, saved.model_dump_json(indent=2) + "\n")


def _commit() -> str | None:
    commit = git.ask_text(Path.cwd(), "rev-parse", "--verify", "HEAD")
    # A CI container often has the checkout but not git.
    return commit or os.environ.get("GITHUB_SHA") or os.environ.get("CI_COMMIT_SHA") or None


def read_saved(path: Path) -> SavedResults:
    try:
        return SavedResults.model_validate_json(read_text(path))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        cause = f"{place}: {fault['msg']}" if place else fault["msg"]
        raise BenchError(
            f"{path} is not a result that this version of bench saved ({cause}). "
            "Make one with --save."
        ) from error


@dataclass(frozen=True)
class GradeChange:
    question: str | None  # None for the mean over the shared questions.
    metric: str
    before: float
    after: float


@dataclass(frozen=True)
class BaselineDifference:
    against: SavedRun
    shared: int  # How many questions are in both.
    totals: list[GradeChange]
    by_question: list[GradeChange]  # Only those that changed.


def difference(baseline: SavedResults, run: SavedRun) -> BaselineDifference | None:
    """Compare a run with the saved run that is most like it. None if they share no question."""
    related = [old for old in baseline.runs if _overlap(old, run) > 0]
    if not related:
        return None
    against = max(
        related,
        key=lambda old: (old.suite == run.suite, old.subject == run.subject, _overlap(old, run)),
    )
    before, after = _by_text(against), _by_text(run)
    shared = [key for key in before if key in after]
    metrics = [name for name in GRADES if name != "hit_at_k" or against.k == run.k]

    grades = []
    for key in shared:
        old, new = before[key], after[key]
        for name in metrics:
            if name in old.grades and name in new.grades:
                grades.append(GradeChange(new.question, name, old.grades[name], new.grades[name]))
    totals = []
    for name in metrics:
        own = [grade for grade in grades if grade.metric == name]
        if own:
            means = fmean(grade.before for grade in own), fmean(grade.after for grade in own)
            totals.append(GradeChange(None, name, *means))
    changed = [grade for grade in grades if grade.before != grade.after]
    return BaselineDifference(against, len(shared), totals, changed)


def _overlap(one: SavedRun, other: SavedRun) -> float:
    """The share of two runs' questions that are in both."""
    ours, theirs = _by_text(one).keys(), _by_text(other).keys()
    return len(ours & theirs) / (len(ours | theirs) or 1)


def _by_text(run: SavedRun) -> dict[tuple[str, int], SavedQuestion]:
    """Key each question by its text and, in case it is asked twice, by which time this is."""
    times: Counter[str] = Counter()
    questions = {}
    for question in run.questions:
        text = fold(question.question)
        times[text] += 1
        questions[text, times[text]] = question
    return questions
