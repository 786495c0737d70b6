"""The database's tables. Any change here needs a new format, which reloads it from the files."""

import sys

import duckdb
from duckdb import DuckDBPyConnection

from bench.records import COUNTED

DATABASE_FORMAT = 2

_SAMPLE = {"run_id": "VARCHAR", "case_id": "VARCHAR", "repeat": "INTEGER", "phase": "VARCHAR"}

TABLES: dict[str, dict[str, str]] = {
    "runs": {
        "id": "VARCHAR",
        "suite": "VARCHAR",
        "status": "VARCHAR",
        "detail": "VARCHAR",
        "started_at": "TIMESTAMPTZ",
        "ended_at": "TIMESTAMPTZ",
        "rig": "VARCHAR",
        "hardware_origin": "VARCHAR",
        "cpu": "VARCHAR",
        "gpus": "VARCHAR[]",
        "driver": "VARCHAR",
        "placement": "VARCHAR",
        "engine": "VARCHAR",
        "engine_version": "VARCHAR",
        "backend": "VARCHAR",
        "model": "VARCHAR",
        "model_sha256": "VARCHAR",
        "quantisation": "VARCHAR",
        "target": "VARCHAR",
        "suite_sha256": "VARCHAR",
        "bench_version": "VARCHAR",
        "job_id": "VARCHAR",
        "header": "JSON",
        "sequence": "BIGINT",
    },
    "cases": {
        "run_id": "VARCHAR",
        "position": "INTEGER",
        "id": "VARCHAR",
        "question": "VARCHAR",
        "group": "VARCHAR",
        "record": "JSON",
        "axis": "VARCHAR",
        "place": "DOUBLE",
    },
    "samples": _SAMPLE
    | {
        "position": "INTEGER",
        "status": "VARCHAR",
        "detail": "VARCHAR",
        "started_at": "TIMESTAMPTZ",
        "ended_at": "TIMESTAMPTZ",
        "retries": "INTEGER",
        "context_tokens": "INTEGER",
        "gpu_share": "DOUBLE",
        "record": "JSON",
        "conditions": "VARCHAR",
    },
    "measurements": _SAMPLE
    | {
        "status": "VARCHAR",
        "metric": "VARCHAR",
        "value": "DOUBLE",
        "original": "DOUBLE",
        "source": "VARCHAR",
        "gpu_share": "DOUBLE",
        "summary_deviation": "DOUBLE",
        "summary_count": "INTEGER",
        "conditions": "VARCHAR",
    },
    "figures": {
        "run_id": "VARCHAR",
        "metric": "VARCHAR",
        "case_id": "VARCHAR",
        "value": "DOUBLE",
        "low": "DOUBLE",
        "high": "DOUBLE",
        "n": "INTEGER",
        "unit": "VARCHAR",
        "source": "VARCHAR",
        "gpu_share": "DOUBLE",
        "conditions": "VARCHAR",
    },
    "readings": {
        "run_id": "VARCHAR",
        "at": "TIMESTAMPTZ",
        "device": "VARCHAR",
        "watts": "DOUBLE",
        "temperature_c": "DOUBLE",
        "core_mhz": "DOUBLE",
        "memory_mhz": "DOUBLE",
        "memory_used_bytes": "BIGINT",
        "throttle": "VARCHAR[]",
        "pcie_generation": "INTEGER",
        "pcie_width": "INTEGER",
    },
    "reviews": {"run_id": "VARCHAR", "at": "TIMESTAMPTZ", "kind": "VARCHAR", "record": "JSON"},
    "loaded": {
        "run_id": "VARCHAR",
        "stamp": "VARCHAR",
        "excluded": "VARCHAR",
        "figures_stamp": "VARCHAR",
    },
}

_VIEWS = {
    "counted": f"""
        SELECT * FROM measurements WHERE status IN {COUNTED} AND phase IN ('measure', 'load')""",
    "attempts": """
        SELECT * FROM samples WHERE phase IN ('measure', 'load', 'power')
            OR phase = 'warmup' AND status IN ('beyond_context', 'out_of_memory', 'truncated')""",
}
_OUR_NAMES = {*TABLES, *_VIEWS, "format"}
_ADDED_IN_FORMAT = {"figures": 2}  # In an older file, a table of that name is the owner's.


def has_todays_tables(connection: DuckDBPyConnection) -> bool:
    """Whether the file is in today's format and has every table. Raises for a newer format."""
    version = _stored_format(connection)
    if version > DATABASE_FORMAT:
        raise duckdb.IOException("The file is from a newer bench, and is left as it is.")
    return version == DATABASE_FORMAT and _table_names(connection) >= _OUR_NAMES


def is_foreign(connection: DuckDBPyConnection) -> bool:
    """Whether the file uses our names without stating a format, so that they may not be ours."""
    return _stored_format(connection) == 0 and bool(_OUR_NAMES & _table_names(connection))


def own_tables(connection: DuckDBPyConnection) -> list[str]:
    """The tables and views that the owner has added."""
    return sorted(_table_names(connection) - _OUR_NAMES)


def create_tables(connection: DuckDBPyConnection) -> None:
    """Replace bench's tables with empty ones in today's format. The owner's own are kept."""
    version, present = _stored_format(connection), _table_names(connection)
    connection.begin()
    for name, since in _ADDED_IN_FORMAT.items():
        if version < since and name in present:
            _rename_owners_table(connection, name, present)
    for table, columns in TABLES.items():
        declared = ", ".join(f'"{column}" {kind}' for column, kind in columns.items())
        connection.execute(f"CREATE OR REPLACE TABLE {table} ({declared})")
    for view, query in _VIEWS.items():
        connection.execute(f"CREATE OR REPLACE VIEW {view} AS {query}")
    connection.execute(f"CREATE OR REPLACE TABLE format AS SELECT {DATABASE_FORMAT} AS version")
    connection.commit()


def _rename_owners_table(connection: DuckDBPyConnection, name: str, taken: set[str]) -> None:
    new_name = f"own_{name}"
    while new_name in taken:
        new_name = f"own_{new_name}"
    views = connection.execute("SELECT lower(view_name) FROM duckdb_views()").fetchall()
    kind = "VIEW" if (name,) in views else "TABLE"
    connection.execute(f"ALTER {kind} {name} RENAME TO {new_name}")
    print(f"bench now has a table '{name}', so yours is called '{new_name}'.", file=sys.stderr)


def _stored_format(connection: DuckDBPyConnection) -> int:
    """0 if the file states none."""
    try:
        row = connection.execute("SELECT version FROM format").fetchone()
    except (duckdb.CatalogException, duckdb.BinderException):
        return 0
    return int(row[0]) if row else 0


def _table_names(connection: DuckDBPyConnection) -> set[str]:
    """Of tables and views, in lower case as DuckDB compares them."""
    return {name.lower() for (name,) in connection.execute("SHOW TABLES").fetchall()}
