"""A run's results question by question, and whether its figures meet their thresholds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from bench.analysis.figures import Measured
from bench.analysis.naming import subject_name
from bench.catalog.deductions import sentence
from bench.catalog.metrics import JUDGE_SCORE
from bench.errors import BenchError, suggestion
from bench.records import COUNTED, Case, Deduction, Figure, Recipe, Sample
from bench.store.answers import measured_samples
from bench.store.database import Database, RunInfo
from bench.store.reviews import Judgements
from bench.suites import TEST_SET
from bench.suites.matching import source_rank

# What a test set on a target must reach, unless `--min` says otherwise.
TARGET_MINIMUMS = {"hit_at_k": 0.90, "mrr": 0.70, "score": 0.80}
# The metrics that a single question can be good or bad at.
GRADES = ("score", "hit_at_k", "mrr", JUDGE_SCORE.name)

_DIGITS = 12  # Beyond these, a difference is the rounding of binary fractions.
_NEEDS_SOURCES = " It needs a target, and questions with a source."
_NEEDS = {
    "score": " It needs questions with checks.",
    "hit_at_k": _NEEDS_SOURCES,
    "mrr": _NEEDS_SOURCES,
    JUDGE_SCORE.name: " It needs --judge.",
}


def check_minimums(minimums: Mapping[str, float], recipes: Sequence[Recipe]) -> None:
    """Refuse, before anything is asked, a threshold that none of the suites could meet."""
    metrics = {metric.name: metric for recipe in recipes for metric in recipe.metrics}
    for name, minimum in minimums.items():
        if name not in metrics:
            lifts_a_default = name in TARGET_MINIMUMS and minimum == 0
            if lifts_a_default:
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
        # Show as many digits as it takes for 0.8996 not to read as 0.9.
        digits = 3
        while (round(self.value, digits) >= self.minimum) != self.met:
            digits += 1
        verb = "meets" if self.met else "is below"
        return f"{self.metric} {round(self.value, digits)} {verb} {self.minimum}"


@dataclass(frozen=True)
class Fault:
    """What was wrong with an answer or with its sources."""

    in_full: str
    # Quotes nothing that came back, which may be an address or a private document's name.
    without_reply: str


@dataclass(frozen=True)
class Attempt:
    """One repeat of a question."""

    repeat: int
    values: dict[str, float]  # With rescorings and verdicts applied.
    faults: list[Fault]
    answer: str  # Kept only where there are faults.

    @property
    def reasons(self) -> list[str]:
        return [fault.in_full for fault in self.faults]


@dataclass(frozen=True)
class QuestionResult:
    case: Case
    attempts: list[Attempt] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # Of the requests that brought no answer.

    @property
    def grades(self) -> dict[str, float]:
        """Each grade's mean over the repeats."""
        means = {}
        for name in GRADES:
            values = [attempt.values[name] for attempt in self.attempts if name in attempt.values]
            if values:
                means[name] = fmean(values)
        return means

    @property
    def failures(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.faults]

    @property
    def flaky(self) -> bool:
        """Whether its repeats disagree about the answer, or about retrieval."""
        outcomes = {(a.values.get("score"), a.values.get("hit_at_k")) for a in self.attempts}
        return len(outcomes) > 1


@dataclass(frozen=True)
class GateResult:
    """One run, as the gate sees it."""

    run: RunInfo
    figures: list[Figure]
    questions: list[QuestionResult]
    thresholds: list[Threshold]

    @property
    def subject(self) -> str:
        return subject_name(self.run.setup)

    @property
    def passed(self) -> bool:
        return all(threshold.met for threshold in self.thresholds)


def gate_result(
    db: Database, run: RunInfo, measured: Measured, minimums: Mapping[str, float]
) -> GateResult:
    questions = _question_results(db, run.id)
    thresholds = []
    for name, minimum in _minimums_for(run, minimums).items():
        value = _value_to_hold(measured, name)
        if run.status != "complete" or (name == JUDGE_SCORE.name and not _all_judged(questions)):
            value = None
        thresholds.append(Threshold(name, minimum, value))
    return GateResult(run, measured.figures, questions, thresholds)


def _all_judged(questions: list[QuestionResult]) -> bool:
    return all(JUDGE_SCORE.name in a.values for question in questions for a in question.attempts)


def _minimums_for(run: RunInfo, typed: Mapping[str, float]) -> dict[str, float]:
    """The thresholds that apply to a run: those that were typed, over any defaults."""
    has_defaults = run.setup.target is not None and run.recipe.scorer == TEST_SET
    wanted = {**TARGET_MINIMUMS, **typed} if has_defaults else typed
    metrics = {metric.name for metric in run.recipe.metrics}
    applied = {name: minimum for name, minimum in wanted.items() if name in metrics}
    # A gate that checks nothing has not passed, so the score that it lacks is held against it.
    if has_defaults and not applied and wanted["score"]:
        return {"score": wanted["score"]}
    return applied


def _value_to_hold(measured: Measured, metric: str) -> float | None:
    """The figure over the whole run. Where there is none, as for speeds, the lowest case's."""
    values = {figure.case: figure.value for figure in measured.figures if figure.metric == metric}
    if None in values:
        return values[None]
    cases_with_figures = {figure.case for figure in measured.figures}
    for gap in measured.gaps:
        does_not_fit = gap.status in ("beyond_context", "out_of_memory")
        if gap.case not in cases_with_figures and not does_not_fit:
            return None  # That case might have been the lowest.
    return min(values.values(), default=None)


def _question_results(db: Database, run_id: str) -> list[QuestionResult]:
    judgements = Judgements.of(db.reviews(run_id))
    questions = {case.id: QuestionResult(case) for case in db.cases(run_id) if case.question}
    for sample in measured_samples(db, run_id):
        question = questions.get(sample.case)
        if question is None:
            continue
        if sample.status in COUNTED:
            question.attempts.append(_attempt(question.case, sample, judgements))
        else:
            question.errors.append(sample.detail or sample.status)
    for question in questions.values():
        if not question.attempts and not question.errors:
            question.errors.append("It was never asked.")
    return list(questions.values())


def _attempt(case: Case, sample: Sample, judgements: Judgements) -> Attempt:
    values = judgements.values(sample)
    faults = []
    if values.get("hit_at_k") == 0:
        faults.append(_missed_source(case.expected, sample.exchanges[-1].sources or []))
    if values.get("score", 1) < 1:
        _, deductions = judgements.scored(sample)
        faults.extend(map(_lost_points, deductions))
        if not deductions:
            faults.append(Fault("A reviewer lowered its score.", "A reviewer lowered its score."))
    return Attempt(sample.repeat, values, faults, sample.answer if faults else "")


def _lost_points(reason: Deduction) -> Fault:
    in_full = sentence(reason)
    if "given" in reason.arguments and "expected" in reason.arguments:
        return Fault(in_full, f"Answered otherwise; expected {reason.arguments['expected']}.")
    return Fault(in_full, in_full)


def _missed_source(expected: dict[str, Any], returned: list[str]) -> Fault:
    wanted, k = " or ".join(expected["sources"]), expected["k"]
    rank = source_rank(returned, expected["sources"])
    place = f"is at rank {rank}, not among the first {k}" if rank else "was not returned"
    missed = f"Source {wanted} {place}."
    return Fault(f"{missed} Got: {', '.join(returned[:k]) or 'nothing'}.", missed)
