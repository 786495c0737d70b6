"""Reading runs from the DuckDB database."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal, NamedTuple

import duckdb
from duckdb import DuckDBPyConnection

from bench.errors import BenchError, CouldNotFinish
from bench.files import Home
from bench.records import Case, Figure, Header, Job, Reading, Recipe, Review, Sample, Setup
from bench.store import loader
from bench.store.connection import connect, is_damage, set_aside
from bench.store.order import last_run_id, sequence_of
from bench.store.reviews import review_adapter
from bench.store.schema import TABLES, own_tables


@dataclass(frozen=True)
class RunInfo:
    """A journal's header, with how the run ended and whether it is excluded."""

    id: str
    suite: str
    status: Literal["complete", "incomplete"]
    detail: str | None
    sequence: int  # Runs are ordered by this, never by `started_at`. See `order`.
    started_at: datetime
    ended_at: datetime | None
    setup: Setup
    recipe: Recipe  # Without its cases.
    job: Job | None
    job_suite: str | None
    job_model: str | None
    rig: str | None
    private_names: list[str]
    parallel: int  # How many requests were in flight at once.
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
            sequence=sequence_of(header),
            started_at=header.started_at,
            ended_at=None if ended_s is None else datetime.fromtimestamp(ended_s, UTC),
            setup=header.setup,
            recipe=header.recipe,
            job=header.job,
            job_suite=header.job_suite,
            job_model=header.job_model,
            rig=header.rig,
            private_names=header.private_names,
            parallel=header.parallel,
            bench_version=header.bench_version,
            excluded=excluded,
        )


class Database:
    """An open database. `query`, `rows` and the `where` of `runs` are for this package only."""

    def __init__(self, connection: DuckDBPyConnection, home: Home) -> None:
        self.home = home
        self.connection = connection
        self._parse_case = cache(Case.model_validate_json)  # Runs share their questions.

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, parameters).fetchall()

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[tuple[Any, ...]]:
        """As `query`, for many rows. No other query may be made before the last is read."""
        result = self.connection.execute(sql, parameters)
        for rows in iter(lambda: result.fetchmany(1000), []):
            yield from rows

    def runs(self, where: str = "true", parameters: Sequence[object] = ()) -> list[RunInfo]:
        """Oldest first. `where` is a condition on the table `runs`."""
        rows = self.query(
            "SELECT header, status, detail, epoch(ended_at), excluded "
            f"FROM runs JOIN loaded ON run_id = id WHERE {where}",
            parameters,
        )
        runs = [RunInfo.of(Header.model_validate_json(header), *rest) for header, *rest in rows]
        return sorted(runs, key=lambda run: (run.sequence, run.id))

    def runs_by_id(self, run_ids: Collection[str]) -> list[RunInfo]:
        return self.runs("id IN ?", [list(run_ids)])

    def runs_of_job(self, job_id: str | None) -> list[RunInfo]:
        """The runs of one `bench run` command, or with None those of all such commands."""
        return self.runs("job_id = coalesce(?, job_id)", [job_id])

    def runs_matching(self, suite: str | None, name: str | None) -> list[RunInfo]:
        """The runs of that suite whose model or target has `name` in it. None matches any."""
        return self.runs(
            "suite = coalesce(?, suite) AND contains(lower(coalesce(model, target, '')), lower(?))",
            [suite, name or ""],
        )

    def count_runs(self) -> dict[str, int]:
        """How many runs there are, by status."""
        return dict(self.query("SELECT status, count(*) FROM runs GROUP BY status"))

    def run(self, name: str) -> RunInfo:
        """The run named by a unique prefix of its id. `last` is the one last made or imported."""
        if name == "last":
            found = self.runs("id = ?", [last_run_id(self.home)])
            found = found or self.runs("id = (SELECT arg_max(id, (sequence, id)) FROM runs)")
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

    def measured_tests(self, run_ids: Collection[str]) -> list[tuple[str, str, str]]:
        """Each run, metric and case that has a value which counts, sorted."""
        sql = "SELECT DISTINCT run_id, metric, case_id FROM counted WHERE run_id IN ?"
        return sorted(self.query(sql, [list(run_ids)]))

    def runs_with_readings(self, run_ids: Collection[str]) -> set[str]:
        sql = "SELECT DISTINCT run_id FROM readings WHERE run_id IN ?"
        return {run_id for (run_id,) in self.query(sql, [list(run_ids)])}

    def own_tables(self) -> list[str]:
        """The tables and views that the owner has added to the file."""
        return own_tables(self.connection)

    def stamps(self) -> dict[str, str]:
        """For each run, a text that changes whenever its journal or its reviews do."""
        return dict(self.query("SELECT run_id, run_id || stamp FROM loaded"))

    def cases_by_run(self, run_ids: Collection[str]) -> dict[str, list[Case]]:
        """Each run's cases, in order."""
        cases: dict[str, list[Case]] = {run_id: [] for run_id in run_ids}
        sql = "SELECT run_id, record FROM cases WHERE run_id IN ? ORDER BY position"
        for run_id, record in self.rows(sql, [list(run_ids)]):
            cases[run_id].append(self._parse_case(record))
        return cases

    def cases(self, run_id: str) -> list[Case]:
        return self.cases_by_run([run_id])[run_id]

    def samples(self, run_id: str) -> list[Sample]:
        return list(map(Sample.model_validate_json, self._records("samples", run_id, "position")))

    def reviews(self, run_id: str) -> list[Review]:
        records = self._records("reviews", run_id, "rowid")
        return [review_adapter().validate_json(record) for record in records]

    def readings(self, run_id: str) -> list[Reading]:
        """In the order in which they were taken."""
        names = [name for name in TABLES["readings"] if name not in ("run_id", "at")]
        rows = self.query(
            f'SELECT epoch("at"), {", ".join(names)} FROM readings WHERE run_id = ? ORDER BY rowid',
            [run_id],
        )
        readings = []
        for seconds, *values in rows:
            fields = dict(zip(names, values, strict=True))
            readings.append(Reading(at=datetime.fromtimestamp(seconds, UTC), **fields))
        return readings


class FigureSource(NamedTuple):
    """How to fill the table `figures`. A higher layer, which has the statistics, gives it."""

    stamp: str  # Changes whenever `compute` might give other figures for the same run.
    compute: Callable[[Database, Sequence[RunInfo]], Iterator[tuple[RunInfo, list[Figure]]]]


@contextmanager
def open_database(
    home: Home, only: Collection[str] | None = None, *, figures: FigureSource | None = None
) -> Iterator[Database]:
    """The database, up to date for the runs in `only`, or for all.

    Computing figures takes longer than loading, so their table is filled only if `figures` is
    given. It never holds a stale row, because loading a run again deletes its figures.
    """

    def is_current(connection: DuckDBPyConnection) -> bool:
        if figures and _runs_without_figures(Database(connection, home), figures):
            return False
        return not loader.outdated(connection, home, only)

    def update(connection: DuckDBPyConnection) -> None:
        loader.load(connection, home, only)
        if figures:
            _store_figures(Database(connection, home), figures)

    connection = connect(home, is_current, update)
    try:
        with connection:
            yield Database(connection, home)
    except duckdb.Error as error:
        if not is_damage(error):
            raise
        set_aside(home, "was damaged")
        raise CouldNotFinish(
            "Repeat the command. No run is lost: the database is rebuilt from the journals."
        ) from error


def _runs_without_figures(db: Database, source: FigureSource) -> list[RunInfo]:
    return db.runs("figures_stamp IS DISTINCT FROM ?", [source.stamp])


def _store_figures(db: Database, source: FigureSource) -> None:
    # Rows are loaded in the order of their runs' ids, so a query for neighbours skips the rest.
    runs = sorted(_runs_without_figures(db, source), key=lambda run: run.id)
    run_ids = [run.id for run in runs]
    db.connection.begin()
    db.query("DELETE FROM figures WHERE run_id IN ?", [run_ids])
    loader.insert_rows(db.connection, _figure_rows(source.compute(db, runs)))
    db.query("UPDATE loaded SET figures_stamp = ? WHERE run_id IN ?", [source.stamp, run_ids])
    db.connection.commit()


def _figure_rows(
    computed: Iterator[tuple[RunInfo, list[Figure]]],
) -> Iterator[tuple[str, loader.Columns]]:
    for run, figures in computed:
        units = {metric.name: metric.unit for metric in run.recipe.metrics}
        for figure in figures:
            more = {"run_id": run.id, "case_id": figure.case, "unit": units.get(figure.metric)}
            yield "figures", vars(figure) | more
