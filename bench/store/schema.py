"""The database's tables. Any change here needs a new format, which reloads it from the files."""

from bench.records import COUNTED

DATABASE_FORMAT = 1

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
    },
    "cases": {
        "run_id": "VARCHAR",
        "position": "INTEGER",
        "id": "VARCHAR",
        "question": "VARCHAR",
        "group": "VARCHAR",
        "record": "JSON",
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
    "loaded": {"run_id": "VARCHAR", "stamp": "VARCHAR", "excluded": "VARCHAR"},
}


def create_statements() -> str:
    tables = ""
    for table, columns in TABLES.items():
        declared = ", ".join(f'"{column}" {kind}' for column, kind in columns.items())
        tables += f"CREATE TABLE {table} ({declared});"
    return f"""
        BEGIN;
        {tables}
        CREATE VIEW counted AS
            SELECT * FROM measurements WHERE status IN {COUNTED} AND phase IN ('measure', 'load');
        CREATE VIEW attempts AS
            SELECT * FROM samples WHERE phase IN ('measure', 'load', 'power')
                OR phase = 'warmup' AND status IN ('beyond_context', 'out_of_memory', 'truncated');
        CREATE TABLE format AS SELECT {DATABASE_FORMAT} AS version;
        COMMIT;
    """
