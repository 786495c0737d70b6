"""The gate: a run's results question by question, and whether its figures meet their thresholds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from bench.analysis.figures import Measured
from bench.analysis.naming import subject_name
from bench.catalog.deductions import sentence
from bench.errors import BenchError, suggestion
from bench.judge import JUDGE_SCORE
from bench.records import COUNTED, Case, Figure, Recipe, Sample
from bench.store.database import Database, RunInfo
from bench.store.reviews import Judgements
from bench.suites import TEST_SET
from bench.suites.matching import source_rank

TARGET_MINIMUMS = {"hit_at_k": 0.90, "mrr": 0.70, "score": 0.80}
GRADES = ("score", "hit_at_k", "mrr", JUDGE_SCORE)  # What a single question can be good or bad at.
_DIGITS = 12  # Beyond these, a difference is the rounding of binary fractions.
_NEEDS = {
    "score": " It needs questions with checks.",
    JUDGE_SCORE: " It needs --judge.",
    **dict.fromkeys(("hit_at_k", "mrr"), " It needs a target, and questions with a source."),
}


def check_minimums(minimums: Mapping[str, float], recipes: Sequence[Recipe]) -> None:
    """Refuse, before anything is asked, a threshold that no suite could be held to."""
    metrics = {metric.name: metric for recipe in recipes for metric in recipe.metrics}
    for name, minimum in minimums.items():
        if name not in metrics:
            if name in TARGET_MINIMUMS and minimum == 0:
                continue
            hint = suggestion(name, metrics) + _NEEDS.get(name, "")
            raise BenchError(f"--min {name}: this run has no such metric.{hint}")
        if metrics[name].interval == "wilson" and not 0 <= minimum <= 1:
            raise BenchError(f"--min {name}={minimum:g}: give a share from 0 to 1, such as 0.8.")


@dataclass(frozen=True)
class Threshold:
    metric: str
    minimum: float
    value: float | None  # Unknown where the figure is missing, or covers only part of the run.

    @property
    def met(self) -> bool:
        return self.value is not None and round(self.value, _DIGITS) >= self.minimum

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.metric} is unknown, so it does not meet {self.minimum:g}"
        # As many digits as it takes for 0.8996 not to read as 0.9.
        shown = next(
            rounded
            for digits in range(3, _DIGITS + 1)
            if ((rounded := round(self.value, digits)) >= self.minimum) == self.met
        )
        return f"{self.metric} {shown} {'meets' if self.met else 'is below'} {self.minimum}"


@dataclass(frozen=True)
class Attempt:
    repeat: int
    values: dict[str, float]  # With rescorings and verdicts applied.
    faults: list[str]
    answer: str  # Kept only where there are faults.


@dataclass(frozen=True)
class Question:
    case: Case
    attempts: list[Attempt] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # Of the requests that brought no answer.

    @property
    def grades(self) -> dict[str, float]:
        return {
            name: fmean(values)
            for name in GRADES
            if (values := [a.values[name] for a in self.attempts if name in a.values])
        }

    @property
    def failures(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.faults]

    @property
    def flaky(self) -> bool:
        """Its repeats disagree about the answer, or about retrieval."""
        outcomes = {(a.values.get("score"), a.values.get("hit_at_k")) for a in self.attempts}
        return len(outcomes) > 1


@dataclass(frozen=True)
class Result:
    run: RunInfo
    figures: list[Figure]
    questions: list[Question]
    thresholds: list[Threshold]

    @property
    def subject(self) -> str:
        return subject_name(self.run.setup)

    @property
    def passed(self) -> bool:
        return all(threshold.met for threshold in self.thresholds)


def _minimums_for(run: RunInfo, typed: Mapping[str, float]) -> dict[str, float]:
    is_gated = run.setup.target is not None and run.recipe.scorer == TEST_SET
    wanted = {**TARGET_MINIMUMS, **typed} if is_gated else typed
    metrics = {metric.name for metric in run.recipe.metrics}
    applied = {name: minimum for name, minimum in wanted.items() if name in metrics}
    # A gate that checks nothing has not passed, so the score that it lacks is held against it.
    if is_gated and not applied and wanted["score"]:
        return {"score": wanted["score"]}
    return applied


def gate_result(
    db: Database, run: RunInfo, measured: Measured, minimums: Mapping[str, float]
) -> Result:
    questions = _questions(db, run.id)
    unjudged = any(JUDGE_SCORE not in a.values for q in questions for a in q.attempts)
    thresholds = []
    for name, minimum in _minimums_for(run, minimums).items():
        whole = run.status == "complete" and not (name == JUDGE_SCORE and unjudged)
        thresholds.append(Threshold(name, minimum, _value(measured, name) if whole else None))
    return Result(run, measured.figures, questions, thresholds)


def _value(measured: Measured, metric: str) -> float | None:
    """The figure over the whole run; where there is none, as for speeds, the lowest case's."""
    values = {figure.case: figure.value for figure in measured.figures if figure.metric == metric}
    if None in values:
        return values[None]
    doubted = {g.case for g in measured.gaps if g.status not in ("beyond_context", "out_of_memory")}
    unknown = doubted - {figure.case for figure in measured.figures}
    return None if unknown else min(values.values(), default=None)


def _questions(db: Database, run_id: str) -> list[Question]:
    judgements = Judgements.of(db.reviews(run_id))
    questions = {case.id: Question(case) for case in db.cases(run_id) if case.question}
    # One sample at a time, since a night's answers would fill memory.
    sql = "SELECT record FROM samples WHERE run_id = ? AND phase = 'measure' ORDER BY repeat"
    for (record,) in db.rows(sql, [run_id]):
        sample = Sample.model_validate_json(record)
        if (question := questions.get(sample.case)) and sample.status in COUNTED:
            question.attempts.append(_attempt(question.case, sample, judgements))
        elif question:
            question.errors.append(sample.detail or sample.status)
    for question in questions.values():
        if not question.attempts and not question.errors:
            question.errors.append("It was never asked.")
    return list(questions.values())


def _attempt(case: Case, sample: Sample, judgements: Judgements) -> Attempt:
    values = judgements.values(sample)
    faults = []
    if values.get("hit_at_k") == 0:
        faults.append(_miss(case.expected, sample.exchanges[-1].sources or []))
    if values.get("score", 1) < 1:
        _, deductions = judgements.scored(sample)
        faults.extend(
            [sentence(deduction) for deduction in deductions] or ["A reviewer lowered its score."]
        )
    return Attempt(sample.repeat, values, faults, sample.answer if faults else "")


def _miss(expected: dict[str, Any], returned: list[str]) -> str:
    wanted, k = " or ".join(expected["sources"]), expected["k"]
    rank = source_rank(returned, expected["sources"])
    place = f"is at rank {rank}, not among the first {k}" if rank else "was not returned"
    return f"Source {wanted} {place}. Got: {', '.join(returned[:k]) or 'nothing'}."
