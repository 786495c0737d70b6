"""A result to keep in git, and what changed since one was kept.

It holds no time, run id, address or answer, so two saves differ only where the results do.
"""

import os
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Literal

from pydantic import ValidationError

from bench.errors import BenchError
from bench.files import read_text, write_whole
from bench.gate.results import GRADES, Result
from bench.records import Record
from bench.suites.matching import fold

_DIGITS = 6
_COMMIT_VARIABLES = ("GITHUB_SHA", "CI_COMMIT_SHA")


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


class Saved(Record):
    format: Literal[1]
    commit: str | None
    runs: list[SavedRun]


def saved_run(result: Result) -> SavedRun:
    run = result.run
    overall = {figure.metric: figure.value for figure in result.figures if figure.case is None}
    # Where nothing is graded, as in the speed suite, the measurements are the result.
    figures = {name: overall[name] for name in GRADES if name in overall} or {
        f"{f.metric} {f.case or ''}".strip(): f.value for f in result.figures
    }
    return SavedRun(
        suite=run.suite,
        subject=result.subject,
        labels=dict(sorted(run.setup.labels.items())),
        k=run.job.k if run.job and run.setup.target else None,
        figures=_rounded(figures),
        questions=[
            SavedQuestion(
                question=question.case.question or "",
                grades=_rounded(question.grades),
                faults=list(dict.fromkeys(f for a in question.attempts for f in a.faults)),
            )
            for question in result.questions
        ],
    )


def _rounded(values: dict[str, float]) -> dict[str, float]:
    return {name: round(value, _DIGITS) for name, value in values.items()}


def write_saved(path: Path, results: Sequence[Result]) -> None:
    saved = Saved(format=1, commit=_commit(), runs=list(map(saved_run, results)))
    write_whole(path, saved.model_dump_json(indent=2) + "\n")


def _commit() -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        asked = ["git", "rev-parse", "--verify", "HEAD"]
        return subprocess.run(asked, capture_output=True, check=True).stdout.decode().strip()
    # A CI container often has the checkout but not git.
    return next(filter(None, map(os.environ.get, _COMMIT_VARIABLES)), None)


def read_saved(path: Path) -> Saved:
    try:
        return Saved.model_validate_json(read_text(path))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise BenchError(
            f"{path} is not a result that this version of bench saved "
            f"({place + ': ' if place else ''}{fault['msg']}). Make one with --save."
        ) from error


@dataclass(frozen=True)
class Change:
    question: str | None  # None for the mean over the shared questions.
    metric: str
    before: float
    after: float


@dataclass(frozen=True)
class Difference:
    against: SavedRun
    shared: int
    totals: list[Change]
    by_question: list[Change]


def difference(baseline: Saved, run: SavedRun) -> Difference | None:
    """Against the saved run that is most like this one. None where no question is shared."""
    now = dict(_by_text(run))

    def overlap(old: SavedRun) -> float:
        then = dict(_by_text(old)).keys()
        return len(then & now.keys()) / (len(then | now.keys()) or 1)

    if not (related := list(filter(overlap, baseline.runs))):
        return None
    against = max(
        related, key=lambda old: (old.suite == run.suite, old.subject == run.subject, overlap(old))
    )
    pairs = [(old, now[key]) for key, old in _by_text(against) if key in now]
    comparable = [name for name in GRADES if name != "hit_at_k" or against.k == run.k]
    changes = [
        Change(new.question, name, old.grades[name], new.grades[name])
        for old, new in pairs
        for name in comparable
        if name in old.grades and name in new.grades
    ]
    totals = [
        Change(None, name, fmean(c.before for c in own), fmean(c.after for c in own))
        for name in comparable
        if (own := [change for change in changes if change.metric == name])
    ]
    return Difference(against, len(pairs), totals, [c for c in changes if c.before != c.after])


def _by_text(run: SavedRun) -> Iterator[tuple[tuple[str, int], SavedQuestion]]:
    """A question that is asked twice is told apart by its turn."""
    turns: Counter[str] = Counter()
    for question in run.questions:
        text = fold(question.question)
        turns[text] += 1
        yield (text, turns[text]), question
