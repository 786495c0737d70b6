"""A run's scored answers, each with what the scorer and any reviewer said of it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from bench.catalog.deductions import sentences
from bench.records import Case, Deduction, Sample, Verdict
from bench.store.answers import Selection, lost_points, reviewed_runs, stored_answers
from bench.store.database import Database
from bench.store.reviews import Judgements


@dataclass(frozen=True)
class ScoredAnswer:
    """One answer, with the scorer's view of it and the newest verdict."""

    run_id: str
    case: Case
    sample: Sample
    values: dict[str, float]  # The newest scorer's, as are the deductions.
    deductions: list[Deduction]
    verdict: Verdict | None

    @property
    def name(self) -> str:
        return f"{self.run_id}:{self.sample.case}:{self.sample.repeat}"

    @property
    def scorer_score(self) -> float:
        return self.values["score"]

    @property
    def score(self) -> float:
        return self.verdict.score if self.verdict else self.scorer_score

    @property
    def reasons(self) -> list[str]:
        """The deductions as English sentences."""
        return sentences(self.deductions)

    @property
    def penalised(self) -> bool:
        return self.scorer_score < 1

    @property
    def unread(self) -> bool:
        return self.penalised and self.verdict is None

    @property
    def stale(self) -> bool:
        """Whether the scorer has changed its mind since the verdict was given."""
        if self.verdict is None:
            return False
        same_score = self.verdict.scorer_score == self.scorer_score
        return not same_score or sentences(self.verdict.scorer_deductions) != self.reasons


def scored_answers(db: Database, run_id: str) -> list[ScoredAnswer]:
    return list(each_answer(db, [run_id]))


def each_answer(
    db: Database, run_ids: Collection[str], selection: Selection = Selection.ALL
) -> Iterator[ScoredAnswer]:
    """Yield the answers that have a score, in the order of `run_ids`."""
    reviewed = _judgements(db, run_ids)
    none = Judgements.of([])
    for run_id, case, sample in stored_answers(db, run_ids, selection):
        judgements = reviewed.get(run_id, none)
        values, deductions = judgements.scored(sample)
        if "score" in values:
            verdict = judgements.verdicts.get(sample.key)
            yield ScoredAnswer(run_id, case, sample, values, deductions, verdict)


def _judgements(db: Database, run_ids: Collection[str]) -> dict[str, Judgements]:
    reviewed = reviewed_runs(db).intersection(run_ids)
    return {run_id: Judgements.of(db.reviews(run_id)) for run_id in reviewed}


def unread_counts(db: Database) -> dict[str, int]:
    """Count each run's penalised answers that have no verdict. A run with none is left out."""
    counts = lost_points(db)
    # Points lost under a verdict have been read. Any other answer has the scorer's score.
    for run_id, judgements in _judgements(db, counts).items():
        counts[run_id] -= sum(verdict.score < 1 for verdict in judgements.verdicts.values())
    return {run_id: count for run_id, count in counts.items() if count > 0}
