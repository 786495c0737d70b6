"""Reading runs from the DuckDB database."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import duckdb
from duckdb import DuckDBPyConnection

from bench.errors import BenchError, CouldNotFinish
from bench.files import Home
from bench.records import Case, Header, Job, Reading, Recipe, Review, Sample, Setup
from bench.store.connection import connect, is_damage, set_aside
from bench.store.reviews import review_adapter
from bench.store.schema import TABLES


@dataclass(frozen=True)
class RunInfo:
    """A journal's header, with how the run ended and whether it is excluded."""

    id: str
    suite: str
    status: Literal["complete", "incomplete"]
    detail: str | None
    started_at: datetime
    ended_at: datetime | None
    setup: Setup
    recipe: Recipe  # Without its cases.
    job: Job | None
    job_suite: str | None
    job_model: str | None
    rig: str | None
    private_names: list[str]
    bench_version: str
    excluded: str | None  # The reason.

    @classmethod
    def of(
        cls,
        header: Header,
        status: Literal["complete", "incomplete"] = "complete",
        detail: str | None = None,
        ended_s: float | None = None,
        excluded: str | None = None,
    ) -> "RunInfo":
        return cls(
            id=header.id,
            suite=header.recipe.suite,
            status=status,
            detail=detail,
            started_at=header.started_at,
            ended_at=None if ended_s is None else datetime.fromtimestamp(ended_s, UTC),
            setup=header.setup,
            recipe=header.recipe,
            job=header.job,
            job_suite=header.job_suite,
            job_model=header.job_model,
            rig=header.rig,
            private_names=header.private_names,
            bench_version=header.bench_version,
            excluded=excluded,
        )


class Database:
    def __init__(self, connection: DuckDBPyConnection) -> None:
        self.connection = connection

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, parameters).fetchall()

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[tuple[Any, ...]]:
        """As `query`, for many rows. No other query may be made before the last is read."""
        result = self.connection.execute(sql, parameters)
        while rows := result.fetchmany(1000):
            yield from rows

    def runs(self, where: str = "true", parameters: Sequence[object] = ()) -> list[RunInfo]:
        """Oldest first. `where` is a condition on the table `runs`."""
        rows = self.query(
            "SELECT header, status, detail, epoch(ended_at), excluded "
            f"FROM runs JOIN loaded ON run_id = id WHERE {where} ORDER BY started_at, id",
            parameters,
        )
        return [RunInfo.of(Header.model_validate_json(header), *rest) for header, *rest in rows]

    def run(self, name: str) -> RunInfo:
        """The run named by a unique prefix of its id, or by `last`."""
        if name == "last":
            found = self.runs("id = (SELECT arg_max(id, (started_at, id)) FROM runs)")
        else:
            found = self.runs("starts_with(id, ?)", [name.strip().lower() or "?"])
        if not found:
            raise BenchError(f"There is no run '{name}'. `bench list` shows the runs.")
        if len(found) > 1:
            some = ", ".join(run.id for run in found[:5])
            raise BenchError(f"'{name}' fits {len(found)} runs ({some}). Type more of the id.")
        return found[0]

    def _records(self, table: str, run_id: str, order: str) -> list[str]:
        sql = f"SELECT record FROM {table} WHERE run_id = ? ORDER BY {order}"
        return [record for (record,) in self.query(sql, [run_id])]

    def measured_cases(self, run_ids: Collection[str]) -> dict[str, list[str]]:
        """The cases that each run has any sample of, also ones that were not averaged."""
        sql = "SELECT run_id, list(DISTINCT case_id) FROM attempts WHERE run_id IN ? GROUP BY ALL"
        return dict(self.query(sql, [list(run_ids)]))

    def cases(self, run_id: str) -> list[Case]:
        return list(map(Case.model_validate_json, self._records("cases", run_id, "position")))

    def samples(self, run_id: str) -> list[Sample]:
        return list(map(Sample.model_validate_json, self._records("samples", run_id, "position")))

    def reviews(self, run_id: str) -> list[Review]:
        records = self._records("reviews", run_id, '"at", rowid')
        return [review_adapter().validate_json(record) for record in records]

    def readings(self, run_id: str) -> list[Reading]:
        names = list(TABLES["readings"])[2:]
        rows = self.query(
            f'SELECT epoch("at"), {", ".join(names)} FROM readings WHERE run_id = ? ORDER BY 1, 2',
            [run_id],
        )
        return [
            Reading(at=datetime.fromtimestamp(at, UTC), **dict(zip(names, rest, strict=True)))
            for at, *rest in rows
        ]


@contextmanager
def open_database(
    home: Home, only: Collection[str] | None = None, *, read_only: bool = False
) -> Iterator[Database]:
    """The database, up to date for the runs in `only`, or for all."""
    connection = connect(home, only, read_only)
    try:
        with connection:
            yield Database(connection)
    except duckdb.Error as error:
        if not is_damage(error):
            raise
        set_aside(home)
        raise CouldNotFinish(
            f"{home.database} was damaged. Nothing is lost: repeat the command, "
            "and it is rebuilt from the journals."
        ) from error
