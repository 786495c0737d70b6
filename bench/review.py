"""Checked scoring: the answers to read, verdicts on them, and today's scorer on stored ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from bench.analysis.answers import ScoredAnswer, each_answer, scored_answers
from bench.catalog.deductions import sentences
from bench.catalog.metrics import FABRICATED_IDS, THINKING_TOKENS
from bench.errors import BenchError, suggestion
from bench.files import Home
from bench.records import COUNTED, Rescoring, Sample, Verdict, digest
from bench.store.answers import Selection, scored_runs, spot_checks
from bench.store.database import Database, RunInfo, open_database
from bench.store.reviews import Judgements, append_reviews
from bench.suites import folder
from bench.suites.folding import fold, without_emphasis
from bench.suites.questions import Scorer, final_answer, token_counts

# Why an answer should be read. Only an unread `penalised` one holds up a page.
QueuedFor = Literal["penalised", "stale", "fabricated_ids", "spot_check"]


@dataclass(frozen=True)
class QueuedAnswer:
    run: RunInfo
    answer: ScoredAnswer
    queued_for: QueuedFor | None  # None for one that only `--all` shows.


# Answers to one question that say the same and were scored the same, so that one reading will do.
LikeAnswers = list[QueuedAnswer]


def answers_to_read(db: Database, run: str | None, *, everything: bool) -> list[LikeAnswers]:
    """The answers that need reading, or all, of one run or of every run.

    They come question by question, starting with the newest run's. Spot checks come last.
    """
    runs = [db.run(run)] if run else scored_runs(db)[::-1]
    by_id = {info.id: info for info in runs}
    drawn = spot_checks(db)
    selection = Selection.ALL if everything else Selection.MAYBE_TO_READ

    by_question: dict[str, dict[object, LikeAnswers]] = defaultdict(lambda: defaultdict(list))
    for answer in each_answer(db, by_id, selection):
        reason = _queued_for(answer, drawn)
        if everything or reason:
            question = digest([answer.case.question, answer.case.expected])
            queued = QueuedAnswer(by_id[answer.run_id], answer, reason)
            by_question[question][_likeness(answer)].append(queued)

    groups = []
    for of_one_question in by_question.values():
        # Those that lost points for the same reason stand side by side.
        groups += sorted(of_one_question.values(), key=lambda group: group[0].answer.reasons)
    if not everything:
        groups.sort(key=lambda group: group[0].queued_for == "spot_check")
    return groups


def _queued_for(answer: ScoredAnswer, drawn: set[tuple[str, str, int]]) -> QueuedFor | None:
    if answer.verdict:
        return "stale" if answer.stale else None
    if answer.penalised:
        return "penalised"
    if answer.values.get(FABRICATED_IDS.name):
        return "fabricated_ids"
    if (answer.run_id, answer.sample.case, answer.sample.repeat) in drawn:
        return "spot_check"
    return None


def _likeness(answer: ScoredAnswer) -> object:
    """What two answers must share for one verdict to fit both."""
    words = fold(without_emphasis(final_answer(answer.sample))).rstrip(".!")
    verdict = answer.verdict and (answer.verdict.score, answer.verdict.reason, answer.stale)
    fabricated = answer.values.get(FABRICATED_IDS.name)
    return digest([words, answer.scorer_score, answer.reasons, fabricated, verdict])


def named_answers(db: Database, names: Sequence[str]) -> list[ScoredAnswer]:
    """The answers named RUN:CASE:REPEAT, each once."""

    @cache
    def answers_of(run: str) -> dict[str, ScoredAnswer]:
        answers = scored_answers(db, db.run(run).id)
        return {answer.name.partition(":")[2]: answer for answer in answers}

    found = {}
    for name in names:
        if name.count(":") < 2:
            raise BenchError(f"'{name}' is no sample. Write RUN:CASE:REPEAT, as in last:3:1.")
        run, _, place = name.partition(":")
        answers = answers_of(run)
        if place not in answers:
            hint = suggestion(place, answers) if len(answers) <= 50 else ""
            raise BenchError(
                f"Run {run} has no scored answer '{place}'.{hint} "
                f"`bench review {run} --all --json` lists them."
            )
        found[answers[place].name] = answers[place]
    return list(found.values())


def overruled(answer: ScoredAnswer) -> float:
    """The score when the scorer is overruled: full marks, or none for an answer that had them."""
    return 1.0 if answer.penalised else 0.0


@dataclass(frozen=True)
class Reviewer:
    home: Home
    name: str
    kind: Literal["person", "agent"]

    def give(
        self, answers: Sequence[ScoredAnswer], scores: Sequence[float], reason: str
    ) -> list[Verdict]:
        """Store a verdict on each answer, with one write for each run."""
        verdicts = []
        by_run = defaultdict(list)
        for answer, score in zip(answers, scores, strict=True):
            verdict = Verdict(
                case=answer.sample.case,
                repeat=answer.sample.repeat,
                score=score,
                scorer_score=answer.scorer_score,
                scorer_deductions=answer.deductions,
                reason=reason.strip(),
                by=self.name,
                reviewer=self.kind,
            )
            verdicts.append(verdict)
            by_run[answer.run_id].append(verdict)
        for run_id, its_verdicts in by_run.items():
            append_reviews(self.home, run_id, its_verdicts)
        return verdicts


@dataclass(frozen=True)
class MovedScore:
    sample: str
    before: float | None
    after: float


@dataclass(frozen=True)
class RescoreReport:
    run: str
    rescored: int  # Answers whose score, counts or deductions changed.
    scores: list[MovedScore]
    stale_verdicts: list[str]
    unread: int


def rescore(home: Home, names: Sequence[str] | None) -> list[RescoreReport]:
    """Record each answer that today's scorer sees otherwise, in the named runs or in all.

    No model is asked.
    """
    with open_database(home) as db:
        if names is None:
            runs = [run for run in db.runs() if _has_answers(run) and run.excluded is None]
        else:
            runs = [db.run(name) for name in names]
        changes = {run.id: list(_rescorings(db, run)) for run in runs}
        before = {answer.name: answer.scorer_score for answer in each_answer(db, changes)}
    for run_id, records in changes.items():
        if records:
            append_reviews(home, run_id, records)
    with open_database(home, only=changes) as db:
        return [
            _report(run_id, len(records), before, scored_answers(db, run_id))
            for run_id, records in changes.items()
        ]


def _report(
    run_id: str, rescored: int, before: dict[str, float], answers: list[ScoredAnswer]
) -> RescoreReport:
    moved = [answer for answer in answers if before.get(answer.name) != answer.scorer_score]
    return RescoreReport(
        run=run_id,
        rescored=rescored,
        scores=[MovedScore(a.name, before.get(a.name), a.scorer_score) for a in moved],
        stale_verdicts=[answer.name for answer in answers if answer.stale],
        unread=sum(answer.unread for answer in answers),
    )


def _rescorings(db: Database, run: RunInfo) -> Iterator[Rescoring]:
    score = _scorer(run)
    cases = {case.id: case for case in db.cases(run.id)}
    judgements = Judgements.of(db.reviews(run.id))
    for sample in db.samples(run.id):
        if sample.phase != "measure" or sample.status not in COUNTED:
            continue
        values, deductions = judgements.scored(sample)
        today = score(cases[sample.case], sample)
        recounted = _recounted_thinking(sample)
        new_values = today.values | recounted
        same_values = all(values.get(name) == value for name, value in new_values.items())
        if not same_values or sentences(today.deductions) != sentences(deductions):
            yield Rescoring(
                case=sample.case,
                repeat=sample.repeat,
                values=new_values,
                deductions=today.deductions,
                sources=dict.fromkeys(recounted, "estimated"),
            )


def _recounted_thinking(sample: Sample) -> dict[str, float]:
    """The thinking tokens of an answer whose thinking was taken for text when it was stored."""
    for name, value, source in token_counts(sample.exchanges):
        is_an_estimate = name == THINKING_TOKENS.name and source == "estimated"
        if is_an_estimate and sample.values.get(name, value) != value:
            return {name: value}
    return {}


def _has_answers(run: RunInfo) -> bool:
    rescorable = ("score", "hit_at_k", THINKING_TOKENS.name)
    measures_one = any(metric.name in rescorable for metric in run.recipe.metrics)
    return measures_one and run.setup.imported_from is None


def _scorer(run: RunInfo) -> Scorer:
    if not _has_answers(run):
        raise BenchError(f"Run {run.id} ({run.suite}) is not scored, so it cannot be rescored.")
    try:
        score: Scorer = folder(run.recipe.scorer).score
    except (ImportError, AttributeError) as error:
        raise BenchError(
            f"Run {run.id} was scored by '{run.recipe.scorer}', which this version of bench lacks."
        ) from error
    return score
