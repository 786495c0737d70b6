"""A run's scored answers, each with what the scorer and any reviewer said of it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache

from bench.catalog.deductions import sentence
from bench.records import COUNTED, Case, Deduction, Sample, Verdict
from bench.store.database import Database
from bench.store.reviews import Judgements

# Conditions on a sample `s`, by which most are never parsed. A review can change any sample of
# its run, so those runs are read whole.
_LOST_POINTS = "FROM counted WHERE metric = 'score' AND value < 1"
_REVIEWED = "s.run_id IN (SELECT run_id FROM reviews)"
MAYBE_PENALISED = (
    f"{_REVIEWED} OR (s.run_id, case_id, repeat) IN (SELECT run_id, case_id, repeat {_LOST_POINTS})"
)
MAYBE_REVIEWED_OR_WITH_TOOLS = (
    f"{_REVIEWED} OR len(json_extract(s.record, '$.exchanges[*].tool_calls[*].name')) > 0"
)


@dataclass(frozen=True)
class ScoredAnswer:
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
        return [sentence(deduction) for deduction in self.deductions]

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
    return list(each_answer(db, [run_id]))


def answers_by_run(
    db: Database, run_ids: Collection[str], where: str
) -> dict[str, list[ScoredAnswer]]:
    answers: dict[str, list[ScoredAnswer]] = defaultdict(list)
    for answer in each_answer(db, run_ids, where):
        answers[answer.run_id].append(answer)
    return answers


def each_answer(
    db: Database, run_ids: Collection[str], where: str = "true"
) -> Iterator[ScoredAnswer]:
    """In the order of `run_ids`. Each is parsed when asked for, since parsed they are large."""
    reviewed = reviewed_runs(db)
    judged = {run: Judgements.of(db.reviews(run) if run in reviewed else ()) for run in run_ids}
    places = {run: place for place, run in enumerate(run_ids)}
    parse_case = cache(Case.model_validate_json)  # Runs share their questions.
    rows = db.query(
        f"""SELECT s.run_id, s.position, c.record, s.record
            FROM samples s JOIN cases c ON (c.run_id = s.run_id AND c.id = case_id)
            WHERE s.run_id IN ? AND c.run_id IN ?
                AND phase = 'measure' AND status IN {COUNTED} AND ({where})""",
        [list(run_ids)] * 2,
    )
    for run_id, _, case, record in sorted(rows, key=lambda row: (places[row[0]], row[1])):
        sample = Sample.model_validate_json(record)
        values, deductions = judged[run_id].scored(sample)
        if "score" in values:
            verdict = judged[run_id].verdicts.get(sample.key)
            yield ScoredAnswer(run_id, parse_case(case), sample, values, deductions, verdict)


def reviewed_runs(db: Database) -> set[str]:
    return {run for (run,) in db.query("SELECT DISTINCT run_id FROM reviews")}


def lost_points(db: Database) -> dict[str, int]:
    """How many answers of each run score below 1. Until it is reviewed, these are its unread."""
    return dict(db.query(f"SELECT run_id, count(*) {_LOST_POINTS} GROUP BY ALL"))
