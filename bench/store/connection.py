"""Connecting to the database file, which may be missing, behind, locked or damaged."""

import os
import re
from collections.abc import Collection
from contextlib import ExitStack, suppress
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from bench.files import Home
from bench.store import loader
from bench.store.schema import DATABASE_FORMAT, create_statements

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    # Commands are short, and each thread and each hoarded page adds to their memory.
    "threads": 1,
    "allocator_flush_threshold": "1MB",
    "allocator_bulk_deallocation_flush_threshold": "1MB",
    "write_buffer_row_group_count": 1,
    "storage_compatibility_version": "v1.2.0",  # So that an older DuckDB shell opens it too.
}


def connect(home: Home, only: Collection[str] | None, read_only: bool) -> DuckDBPyConnection:
    """A connection that is up to date for the runs in `only`, or for all.

    Where the file cannot be used (someone holds its lock, the disk is full, it is from a newer
    version), the same loader fills a database in memory.
    """
    if home.runs.is_dir():
        for _ in range(2):  # A damaged file is set aside, and the second try makes a new one.
            try:
                return _updated_file(home, only, read_only)
            except duckdb.Error as error:
                if not is_damage(error):
                    break
                set_aside(home)
    connection = duckdb.connect(config=_SETTINGS)
    connection.execute(create_statements())
    loader.load(connection, home, only)
    return connection


def _updated_file(home: Home, only: Collection[str] | None, read_only: bool) -> DuckDBPyConnection:
    path = os.fsencode(home.database).decode(errors="replace")  # It takes UTF-8 in any locale.
    version = 0
    with ExitStack() as to_close:
        if home.database.exists():
            # Readers share the file, so it is opened for writing only when there is news.
            reader = to_close.enter_context(duckdb.connect(path, read_only=True, config=_SETTINGS))
            version = _format(reader)
            if version > DATABASE_FORMAT:
                raise duckdb.IOException("The file is from a newer bench, and is left as it is.")
            if version == DATABASE_FORMAT and not loader.outdated(reader, home, only):
                to_close.pop_all()
                return reader
            to_close.close()
            if version < DATABASE_FORMAT:
                set_aside(home)
        home.make(home.results)
        writer = to_close.enter_context(duckdb.connect(path, config=_SETTINGS))
        if version < DATABASE_FORMAT:
            writer.execute(create_statements())
        loader.load(writer, home, only)
        if not read_only:
            to_close.pop_all()
            return writer
    return duckdb.connect(path, read_only=True, config=_SETTINGS)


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


def set_aside(home: Home) -> None:
    """Renamed and not deleted, in case the owner kept tables of their own in it."""
    for suffix in ("", ".wal"):
        path = home.database.with_name(home.database.name + suffix)
        with suppress(OSError):
            path.replace(home.database.with_name(f"bench-old.duckdb{suffix}"))
