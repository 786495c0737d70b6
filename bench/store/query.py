"""The owner's own SQL, which can read the database and do nothing else."""

import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from typing import Any

import duckdb

from bench.errors import BenchError
from bench.files import Home
from bench.store.connection import is_damage
from bench.store.database import FigureSource, open_database


def read_only_query(
    home: Home, sql: str, figures: FigureSource
) -> tuple[list[str], list[list[Any]]]:
    """Run one query, and give the names of its columns and its rows."""
    with open_database(home, figures=figures) as db:
        try:
            statements = db.connection.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise BenchError("`bench sql` is read-only. Give it one SELECT, SHOW or DESCRIBE.")
            db.connection.execute("SET TimeZone = 'UTC'; SET enable_external_access = false")
            db.connection.execute("BEGIN TRANSACTION READ ONLY")
            result = db.connection.sql(sql)
            # Projecting gives columns of one name distinct names, which JSON needs.
            result = result.select("*")
            kinds = [str(kind) for kind in result.types]
            # DuckDB is slow to notice Ctrl-C, so this thread stays free to tell it.
            with ThreadPoolExecutor() as pool:
                try:
                    rows = pool.submit(result.fetchall).result()
                except KeyboardInterrupt:
                    db.connection.interrupt()
                    raise
            return result.columns, [list(map(_as_json_value, row, kinds)) for row in rows]
        except duckdb.Error as error:
            if is_damage(error):
                raise
            raise BenchError(f"{error}\n`bench sql 'SHOW TABLES'` lists the tables.") from error


def _as_json_value(value: Any, kind: str) -> Any:
    if value is not None and kind == "JSON":
        return json.loads(value)
    return float(value) if isinstance(value, Decimal) else value
