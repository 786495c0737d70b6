"""A run's scored answers, each with what the scorer and any reviewer said of it."""

from dataclasses import dataclass

from bench.records import COUNTED, Case, Sample, Verdict
from bench.store.database import Database
from bench.store.reviewed import Judgements


@dataclass(frozen=True)
class ScoredAnswer:
    run_id: str
    case: Case
    sample: Sample
    values: dict[str, float]  # The newest scorer's, as are the deductions.
    deductions: list[str]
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
    def penalised(self) -> bool:
        return self.scorer_score < 1

    @property
    def unread(self) -> bool:
        return self.penalised and self.verdict is None

    @property
    def stale(self) -> bool:
        """The scorer has changed its mind since the verdict was given."""
        return self.verdict is not None and (
            (self.verdict.scorer_score, self.verdict.scorer_deductions)
            != (self.scorer_score, self.deductions)
        )


def scored_answers(db: Database, run_id: str) -> list[ScoredAnswer]:
    cases = {case.id: case for case in db.cases(run_id)}
    judgements = Judgements.of(db.reviews(run_id))
    answers = []
    for sample in db.samples(run_id):
        values, deductions = judgements.scored(sample)
        if sample.phase == "measure" and sample.status in COUNTED and "score" in values:
            verdict = judgements.verdicts.get(sample.key)
            case = cases[sample.case]
            answers.append(ScoredAnswer(run_id, case, sample, values, deductions, verdict))
    return answers
