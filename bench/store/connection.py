"""Connecting to the database file, which may be missing, out of date, locked or damaged."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from bench.files import Home
from bench.store import schema

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    # Commands are short, and each thread and each cached page adds to their memory.
    "threads": 1,
    "allocator_flush_threshold": "1MB",
    "allocator_bulk_deallocation_flush_threshold": "1MB",
    "write_buffer_row_group_count": 1,
    "storage_compatibility_version": "v1.2.0",  # So that an older DuckDB shell opens it too.
}
# Matched at the start of a message, since the rest may quote a query or a folder's name.
_DAMAGE = re.compile(
    r"([\w ]+ Error: )?(Corrupt|Could not read (enough|all)|The file .* is not a valid DuckDB)"
)


def connect(
    home: Home,
    is_current: Callable[[DuckDBPyConnection], bool],
    update: Callable[[DuckDBPyConnection], None],
) -> DuckDBPyConnection:
    """Open the database, and call `update` on it unless `is_current` says that there is no need.

    If the file cannot be used (someone holds its lock, the disk is full, it is from a newer
    version), `update` fills a database in memory instead.
    """
    if home.runs.is_dir():
        for _ in range(2):  # A damaged file is set aside, and the second try makes a new one.
            try:
                return _open_file(home, is_current, update)
            except duckdb.Error as error:
                if not is_damage(error):
                    break
                set_aside(home, "was damaged")
    connection = duckdb.connect(config=_SETTINGS)
    schema.create_tables(connection)
    update(connection)
    return connection


def _open_file(
    home: Home,
    is_current: Callable[[DuckDBPyConnection], bool],
    update: Callable[[DuckDBPyConnection], None],
) -> DuckDBPyConnection:
    path = os.fsencode(home.database).decode(errors="replace")  # It takes UTF-8 in any locale.
    with ExitStack() as to_close:
        if home.database.exists():
            # Readers share the file, so it is opened for writing only when it must change.
            reader = to_close.enter_context(duckdb.connect(path, read_only=True, config=_SETTINGS))
            if schema.has_todays_tables(reader) and is_current(reader):
                to_close.pop_all()
                return reader
            is_foreign = schema.is_foreign(reader)
            to_close.close()
            if is_foreign:
                set_aside(home, "has tables that bench may not have made")
        home.make(home.results)
        writer = to_close.enter_context(duckdb.connect(path, config=_SETTINGS))
        if not schema.has_todays_tables(writer):
            schema.create_tables(writer)
        update(writer)
        to_close.pop_all()
        return writer


def is_damage(error: duckdb.Error) -> bool:
    """Whether the file's bytes are wrong. A missing table or a full disk is not damage."""
    return isinstance(error, duckdb.SerializationException) or bool(_DAMAGE.match(str(error)))


def set_aside(home: Home, why: str) -> None:
    """Rename the file, since the owner may have tables in it. An earlier one is never replaced."""
    kept = _free_name(home)
    with suppress(OSError):
        home.database.rename(kept)
        print(f"{home.database} {why}. It is kept as {kept.name}.", file=sys.stderr)
        _write_ahead_log(home.database).rename(_write_ahead_log(kept))


def _free_name(home: Home) -> Path:
    path = home.results / "bench-old.duckdb"
    numbers = count(2)
    while path.exists() or _write_ahead_log(path).exists():
        path = home.results / f"bench-old-{next(numbers)}.duckdb"
    return path


def _write_ahead_log(database: Path) -> Path:
    return database.with_name(f"{database.name}.wal")
