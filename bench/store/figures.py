"""The rows that figures are computed from. `bench.analysis.figures` does the computing."""

from collections.abc import Iterator
from typing import NamedTuple

from bench.records import Conditions, Source, Status, TypedWatts
from bench.store.database import Database


class CasePlace(NamedTuple):
    """Where a case stands among the others of its run."""

    position: int
    group: str | None = None
    axis: str | None = None
    place: float | None = None


class CountedValue(NamedTuple):
    """One value of a sample that counts."""

    run_id: str
    metric: str
    case: str
    repeat: int
    value: float
    source: Source
    gpu_share: float | None
    conditions: Conditions | None
    # Set when the value is another program's mean. The count is 0 if that program gave none.
    summary_deviation: float | None
    summary_count: int | None


class StatusCount(NamedTuple):
    """The samples of one case that ended with one status."""

    run_id: str
    case: str
    status: Status
    samples: int
    retries: int
    smallest_context: int | None
    last_detail: str | None


class PowerStretch(NamedTuple):
    values: dict[str, float]
    conditions: Conditions | None


def case_places(db: Database, run_ids: list[str]) -> dict[tuple[str, str], CasePlace]:
    """By run and case."""
    sql = 'SELECT run_id, id, position, "group", axis, place FROM cases WHERE run_id IN ?'
    places = {}
    for run_id, case, *place in db.rows(sql, [run_ids]):
        places[run_id, case] = CasePlace(*place)
    return places


def counted_values(db: Database, run_ids: list[str]) -> Iterator[CountedValue]:
    """They are grouped by the caller, because DuckDB's own lists take more memory."""
    sql = """
        SELECT run_id, metric, case_id, repeat, value, source, gpu_share, conditions,
               summary_deviation, summary_count
        FROM counted WHERE run_id IN ?"""
    return map(CountedValue._make, db.rows(sql, [run_ids]))


def status_counts(db: Database, run_ids: list[str]) -> list[StatusCount]:
    """In the order in which the samples were taken."""
    sql = """
        SELECT run_id, case_id, status, count(*), sum(retries), min(context_tokens),
               arg_max(detail, position)
        FROM attempts WHERE phase IN ('measure', 'warmup') AND run_id IN ?
        GROUP BY ALL ORDER BY min(position)"""
    return [StatusCount(*row) for row in db.query(sql, [run_ids])]


def power_stretches(db: Database, run_ids: list[str]) -> dict[str, PowerStretch]:
    """Each run's last stretch that was not disturbed."""
    sql = """
        SELECT run_id, conditions, metric, value FROM measurements
        WHERE phase = 'power' AND status <> 'disturbed' AND run_id IN ?
        QUALIFY repeat = max(repeat) OVER (PARTITION BY run_id)"""
    stretches: dict[str, PowerStretch] = {}
    for run_id, conditions, metric, value in db.query(sql, [run_ids]):
        stretches.setdefault(run_id, PowerStretch({}, conditions)).values[metric] = value
    return stretches


def typed_watts(db: Database, run_ids: list[str]) -> dict[str, TypedWatts]:
    """The watts that were last typed in for each run."""
    sql = "SELECT run_id, record FROM reviews WHERE kind = 'watts' AND run_id IN ? ORDER BY rowid"
    rows = db.query(sql, [run_ids])
    return {run_id: TypedWatts.model_validate_json(record) for run_id, record in rows}
