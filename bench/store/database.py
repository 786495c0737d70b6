"""The DuckDB database. It is loaded from the files, so it can always be made again."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import duckdb
from duckdb import DuckDBPyConnection

from bench.errors import BenchError, CouldNotFinish
from bench.files import Home
from bench.records import Case, Header, Job, Reading, Recipe, Review, Sample, Setup
from bench.store import loader
from bench.store.among import AMONG, listed
from bench.store.reviews import review_adapter
from bench.store.schema import DATABASE_FORMAT, TABLES, create_statements

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    # Commands are short, and each thread and each hoarded page adds to their memory.
    "threads": 1,
    "allocator_flush_threshold": "1MB",
    "allocator_bulk_deallocation_flush_threshold": "1MB",
    "storage_compatibility_version": "v1.2.0",  # So that an older DuckDB shell opens it too.
}


@dataclass(frozen=True)
class RunInfo:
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
        return [_run_info(*row) for row in rows]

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
        return dict(
            self.query(
                "SELECT run_id, list(DISTINCT case_id) FROM attempts "
                f"WHERE run_id {AMONG} GROUP BY run_id",
                [listed(run_ids)],
            )
        )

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


def _run_info(
    stored: str, status: Any, detail: str | None, ended: float | None, excluded: str | None
) -> RunInfo:
    header = Header.model_validate_json(stored)
    return RunInfo(
        id=header.id,
        suite=header.recipe.suite,
        status=status,
        detail=detail,
        started_at=header.started_at,
        ended_at=None if ended is None else datetime.fromtimestamp(ended, UTC),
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


@contextmanager
def open_database(
    home: Home, only: Collection[str] | None = None, *, read_only: bool = False
) -> Iterator[Database]:
    """The database, up to date for the runs in `only`, or for all.

    Where the file cannot be used (someone holds its lock, the disk is full, it is from a newer
    version), the same loader fills a database in memory.
    """
    connection = _from_file(home, only, read_only) if home.runs.is_dir() else None
    if connection is None:
        connection = duckdb.connect(config=_SETTINGS)
        connection.execute(create_statements())
        loader.load(connection, home, loader.outdated(connection, home, only))
    try:
        with closing(connection):
            yield Database(connection)
    except duckdb.Error as error:
        if not is_damage(error):
            raise
        _set_aside(home)
        raise CouldNotFinish(
            f"{home.database} was damaged. Nothing is lost: repeat the command, "
            "and it is rebuilt from the journals."
        ) from error


def _from_file(
    home: Home, only: Collection[str] | None, read_only: bool
) -> DuckDBPyConnection | None:
    for _ in range(2):
        try:
            return _up_to_date(home, only, read_only)
        except _Outdated:
            _set_aside(home)
        except duckdb.Error as error:
            if not is_damage(error):
                return None
            _set_aside(home)
    return None


class _Outdated(Exception):
    """The file has other tables than this version makes."""


def _up_to_date(
    home: Home, only: Collection[str] | None, read_only: bool
) -> DuckDBPyConnection | None:
    exists = home.database.exists()
    if exists:
        # Readers share the file, so it is opened for writing only when there is news.
        with _connected(home, read_only=True) as connection:
            version = _format(connection)
            if version == DATABASE_FORMAT and not loader.outdated(connection, home, only):
                return connection
        connection.close()
        if version > DATABASE_FORMAT:
            return None
        if version < DATABASE_FORMAT:
            raise _Outdated
    home.make(home.results)
    with _connected(home, read_only=False) as connection:
        if not exists:
            connection.execute(create_statements())
        loader.load(connection, home, loader.outdated(connection, home, only))
    if read_only:
        connection.close()
        return _connect(home, read_only=True)
    return connection


def _connect(home: Home, *, read_only: bool) -> DuckDBPyConnection:
    path = os.fsencode(home.database).decode(errors="replace")  # It takes UTF-8 in any locale.
    return duckdb.connect(path, read_only=read_only, config=_SETTINGS)


@contextmanager
def _connected(home: Home, *, read_only: bool) -> Iterator[DuckDBPyConnection]:
    """Closes the connection only on an error."""
    connection = _connect(home, read_only=read_only)
    try:
        yield connection
    except BaseException:
        connection.close()
        raise


def _format(connection: DuckDBPyConnection) -> int:
    try:
        [(version,)] = connection.execute("SELECT version FROM format").fetchall()
    except duckdb.CatalogException:
        return 0
    return int(version)


def is_damage(error: duckdb.Error) -> bool:
    # Anchored, since a message may also quote a query or a folder's name.
    signs = r"Corrupt|Could not read (enough|all)|The file .* is not a valid DuckDB"
    kinds = (duckdb.SerializationException, duckdb.CatalogException, duckdb.FatalException)
    return isinstance(error, kinds) or bool(re.match(rf"([\w ]+ Error: )?({signs})", str(error)))


def _set_aside(home: Home) -> None:
    """Renamed and not deleted, in case the owner kept tables of their own in it."""
    for suffix in ("", ".wal"):
        path = home.database.with_name(home.database.name + suffix)
        with suppress(OSError):
            path.replace(home.database.with_name(f"bench-old.duckdb{suffix}"))
