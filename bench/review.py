"""Checked scoring: the answers to read, verdicts on them, and today's scorer on stored ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from bench.analysis.answers import ScoredAnswer, each_answer, scored_answers
from bench.errors import BenchError, suggestion
from bench.files import Home
from bench.records import COUNTED, Rescoring, Verdict
from bench.store.answers import Selection, scored_runs
from bench.store.database import Database, RunInfo, open_database
from bench.store.reviews import Judgements, append_reviews
from bench.suites import folder
from bench.suites.questions import Scorer


def answers_to_read(
    db: Database, run: str | None, *, everything: bool
) -> Iterator[tuple[RunInfo, ScoredAnswer]]:
    """The unread and the stale, or all: of one run, or of every run from the newest."""
    runs = [db.run(run)] if run else scored_runs(db)[::-1]
    by_id = {info.id: info for info in runs}
    for answer in each_answer(db, by_id, Selection.ALL if everything else Selection.MAYBE_TO_READ):
        if everything or answer.unread or answer.stale:
            yield by_id[answer.run_id], answer


def named_answers(db: Database, names: Sequence[str]) -> list[ScoredAnswer]:
    """The answers named RUN:CASE:REPEAT, each once."""

    @cache
    def answers_of(run: str) -> dict[str, ScoredAnswer]:
        return {a.name.partition(":")[2]: a for a in scored_answers(db, db.run(run).id)}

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
    """Full marks; for an answer that had them, none."""
    return float(answer.penalised)


@dataclass(frozen=True)
class Reviewer:
    home: Home
    name: str
    kind: Literal["person", "agent"]

    def give(self, answer: ScoredAnswer, score: float, reason: str) -> Verdict:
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
        append_reviews(self.home, answer.run_id, [verdict])
        return verdict


@dataclass(frozen=True)
class Rescored:
    run: str
    rescored: int
    scores: list[dict[str, object]]  # The sample, before and after, of each that moved.
    stale_verdicts: list[str]
    unread: int


def rescore(home: Home, names: Sequence[str]) -> list[Rescored]:
    """Append a record for each answer that the scorer now sees otherwise. No model is asked."""
    with open_database(home) as db:
        changes = {run.id: list(_rescorings(db, run)) for run in map(db.run, names)}
        before = {a.name: a.scorer_score for run_id in changes for a in scored_answers(db, run_id)}
    for run_id, records in changes.items():
        if records:
            append_reviews(home, run_id, records)
    with open_database(home, only=changes) as db:
        after = {run_id: scored_answers(db, run_id) for run_id in changes}
    return [
        Rescored(
            run=run_id,
            rescored=len(changes[run_id]),
            scores=[
                {"sample": a.name, "before": before.get(a.name), "after": a.scorer_score}
                for a in answers
                if before.get(a.name) != a.scorer_score
            ],
            stale_verdicts=[answer.name for answer in answers if answer.stale],
            unread=sum(answer.unread for answer in answers),
        )
        for run_id, answers in after.items()
    ]


def _rescorings(db: Database, run: RunInfo) -> Iterator[Rescoring]:
    score = _scorer(run)
    cases = {case.id: case for case in db.cases(run.id)}
    judgements = Judgements.of(db.reviews(run.id))
    for sample in db.samples(run.id):
        if sample.phase == "measure" and sample.status in COUNTED:
            values, deductions = judgements.scored(sample)
            today = score(cases[sample.case], sample)
            if values | today.values != values or today.deductions != deductions:
                yield Rescoring(case=sample.case, repeat=sample.repeat, **vars(today))


def _scorer(run: RunInfo) -> Scorer:
    if not any(metric.name in ("score", "hit_at_k") for metric in run.recipe.metrics):
        raise BenchError(f"Run {run.id} ({run.suite}) is not scored, so it cannot be rescored.")
    try:
        score: Scorer = folder(run.recipe.scorer).score
    except (ImportError, AttributeError) as error:
        raise BenchError(
            f"Run {run.id} was scored by '{run.recipe.scorer}', which this version of bench lacks."
        ) from error
    return score
