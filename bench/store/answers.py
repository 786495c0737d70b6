"""Queries for scored answers: which ones to read, and their stored records."""

from collections.abc import Collection, Iterator
from enum import Enum
from functools import cache

from bench.records import COUNTED, Case, Sample
from bench.store.database import Database, RunInfo

SPOT_CHECK_ONE_IN = 20
MOST_SPOT_CHECKS = 10  # In one run.

# Scores that were transcribed from a table have no answers behind them.
_ANSWERS = "SELECT run_id, case_id, repeat FROM counted WHERE source <> 'transcribed'"
_LOST_POINTS = f"{_ANSWERS} AND metric = 'score' AND value < 1"
_FABRICATED = f"{_ANSWERS} AND metric = 'fabricated_ids' AND value > 0"
# A hash stands in for chance, so that the same passes come up every time. `original` is the score
# in the journal, which no verdict changes.
_SPOT_CHECKS = f"""
    {_ANSWERS} AND metric = 'score' AND original = 1
    QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY md5(concat(run_id, case_id, repeat)))
        <= least(ceil(count(*) OVER (PARTITION BY run_id) / {SPOT_CHECK_ONE_IN}),
                 {MOST_SPOT_CHECKS})"""
_IN_A_REVIEWED_RUN = "s.run_id IN (SELECT run_id FROM reviews)"


class Selection(Enum):
    """Which answers to fetch. Parsing is slow, so most are left in the database.

    A review can change any answer of its run, so a reviewed run is always fetched whole.
    """

    ALL = "true"
    MAYBE_TO_READ = f"""{_IN_A_REVIEWED_RUN} OR (s.run_id, case_id, repeat) IN (
        ({_LOST_POINTS}) UNION ({_FABRICATED}) UNION ({_SPOT_CHECKS}))"""
    MAYBE_REVIEWED_OR_WITH_TOOLS = f"""{_IN_A_REVIEWED_RUN}
        OR len(json_extract(s.record, '$.exchanges[*].tool_calls[*].name')) > 0"""


def stored_answers(
    db: Database, run_ids: Collection[str], selection: Selection
) -> Iterator[tuple[str, Case, Sample]]:
    """Yield each answer with its run's id and its question.

    They come in the order of `run_ids`, then of repeats, then of the questions, whatever the order
    in which they were answered.
    """
    rows = db.query(
        f"""SELECT s.run_id, c.record, s.record
            FROM samples s JOIN cases c ON (c.run_id = s.run_id AND c.id = case_id)
            WHERE s.run_id IN ? AND c.run_id IN ?
                AND phase = 'measure' AND status IN {COUNTED} AND ({selection.value})
                AND (s.record ->> '$.sources.score') IS DISTINCT FROM 'transcribed'
            ORDER BY repeat, c.position""",
        [list(run_ids), list(run_ids)],
    )
    places = {run_id: place for place, run_id in enumerate(run_ids)}
    rows.sort(key=lambda row: places[row[0]])
    parse_case = cache(Case.model_validate_json)  # Runs share their questions.
    for run_id, case, sample in rows:
        yield run_id, parse_case(case), Sample.model_validate_json(sample)


def measured_samples(db: Database, run_id: str) -> Iterator[Sample]:
    """Yield a run's samples by repeat, failed ones included.

    They are read as they are asked for, so no other query may be made before the last.
    """
    sql = "SELECT record FROM samples WHERE run_id = ? AND phase = 'measure' ORDER BY repeat"
    for (record,) in db.rows(sql, [run_id]):
        yield Sample.model_validate_json(record)


def scored_runs(db: Database) -> list[RunInfo]:
    """The runs that have scores and are not excluded, oldest first."""
    with_scores = f"SELECT run_id FROM ({_ANSWERS} AND metric = 'score')"
    return db.runs(f"excluded IS NULL AND id IN ({with_scores})")


def reviewed_runs(db: Database) -> set[str]:
    return {run_id for (run_id,) in db.query("SELECT DISTINCT run_id FROM reviews")}


def lost_points(db: Database) -> dict[str, int]:
    """Count each run's answers that score below 1, with verdicts applied."""
    return dict(db.query(f"SELECT run_id, count(*) FROM ({_LOST_POINTS}) GROUP BY ALL"))


def spot_checks(db: Database) -> set[tuple[str, str, int]]:
    """The run, case and repeat of a random few of each run's passes."""
    return set(db.query(_SPOT_CHECKS))
