"""Bringing the database up to date with the journals and review files."""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from duckdb import DuckDBPyConnection
from pydantic_core import to_json

from bench.errors import BenchError
from bench.files import Home
from bench.records import Sample
from bench.store.journal import Run, journal_path, read_journal
from bench.store.reviews import Judgements, exclusion_reason, read_reviews, review_path
from bench.store.schema import TABLES

# DuckDB needs many times a batch's size to read it, so batches grow only with the job.
SMALLEST_BATCH_BYTES, LARGEST_BATCH_BYTES = 2**15, 2**20

Row = dict[str, object]


def _stamps(folder: Path) -> dict[str, str]:
    """Each file's size and time, by run."""
    if not folder.is_dir():
        return {}
    return {
        entry.name.removesuffix(".jsonl"): f"{entry.stat().st_size}@{entry.stat().st_mtime_ns}"
        for entry in os.scandir(folder)
        if entry.name.endswith(".jsonl") and not entry.name.startswith(".")
    }


def outdated(
    connection: DuckDBPyConnection, home: Home, only: Collection[str] | None
) -> dict[str, str | None]:
    """The runs to load again, with their files' stamps; None for a run whose journal is gone."""
    reviews = _stamps(home.reviews)
    on_disk = {run: f"{stamp} {reviews.get(run)}" for run, stamp in _stamps(home.runs).items()}
    loaded = dict(connection.execute("SELECT run_id, stamp FROM loaded").fetchall())
    runs = on_disk.keys() | loaded.keys() if only is None else only
    return {run: on_disk.get(run) for run in sorted(runs) if on_disk.get(run) != loaded.get(run)}


def load(connection: DuckDBPyConnection, home: Home, only: Collection[str] | None) -> None:
    """Replace the rows of the outdated runs, in one transaction."""
    runs = outdated(connection, home, only)
    connection.begin()
    for table in TABLES:
        column = "id" if table == "runs" else "run_id"
        connection.execute(f"DELETE FROM {table} WHERE {column} IN ?", [list(runs)])
    batches: dict[str, bytearray] = defaultdict(bytearray)
    batch_bytes = SMALLEST_BATCH_BYTES
    for run_id, stamp in runs.items():
        for table, row in _rows(home, run_id, stamp) if stamp else ():
            batches[table] += b"," + to_json(row)
            if len(batches[table]) > batch_bytes:
                _insert(connection, table, batches.pop(table))
                batch_bytes = min(LARGEST_BATCH_BYTES, batch_bytes + batch_bytes // 50)
    for table, batch in batches.items():
        _insert(connection, table, batch)
    connection.commit()


def _insert(connection: DuckDBPyConnection, table: str, rows: bytearray) -> None:
    # The types are declared, or a version that looks like a date would become one.
    shape = {
        column: "VARCHAR" if kind == "JSON" else kind for column, kind in TABLES[table].items()
    }
    # The rows come from a subquery. As a constant, the planner would parse and copy them, slowly.
    connection.execute(
        f"INSERT INTO {table} SELECT unnest(from_json(batch, ?), max_depth := 2) "
        "FROM (SELECT unnest([?]) AS batch)",
        [json.dumps([shape]), f"[{rows[1:].decode()}]"],
    )


def _rows(home: Home, run_id: str, stamp: str) -> Iterator[tuple[str, Row]]:
    """Every row of a run, with the name of its table."""
    path = journal_path(home, run_id)
    run = read_journal(path)
    if run.header.id != run_id:
        raise BenchError(
            f"{path} holds run {run.header.id}. If it is a stray copy, remove it; "
            f"otherwise rename it to {run.header.id}.jsonl."
        )
    reviews = read_reviews(review_path(home, run_id))
    judgements = Judgements.of(reviews)
    mine: Row = {"run_id": run_id}

    yield "runs", _run_row(run)
    yield "loaded", mine | {"stamp": stamp, "excluded": exclusion_reason(reviews)}
    for position, case in enumerate(run.header.recipe.cases):
        yield "cases", mine | vars(case) | {"position": position, "record": case.model_dump_json()}
    for position, sample in enumerate(run.samples.values()):
        shared = mine | {
            "case_id": sample.case,
            "repeat": sample.repeat,
            "phase": sample.phase,
            "status": sample.status,
            "gpu_share": sample.gpu_share,
        }
        yield "samples", shared | _sample_row(sample, position)
        for row in _measurement_rows(sample, judgements):
            yield "measurements", shared | row
    for reading in run.readings:
        yield "readings", mine | vars(reading)
    for review in reviews:
        record = review.model_dump_json()
        yield "reviews", mine | {"at": review.at, "kind": review.record, "record": record}


def _run_row(run: Run) -> Row:
    header, setup = run.header, run.header.setup
    engine, model, hardware = setup.engine, setup.model, setup.hardware
    return {
        "id": header.id,
        "suite": header.recipe.suite,
        "status": "complete" if run.complete else "incomplete",
        "detail": run.end and run.end.detail,
        "started_at": header.started_at,
        "ended_at": run.end and run.end.at,
        "rig": header.rig,
        "hardware_origin": hardware.origin,
        "cpu": hardware.cpu,
        "gpus": [gpu.name for gpu in hardware.used],
        "driver": next((gpu.driver for gpu in hardware.used), None),
        "placement": hardware.placement,
        "engine": engine and engine.name,
        "engine_version": engine and engine.version,
        "backend": engine and engine.backend,
        "model": model and model.name,
        "model_sha256": model and model.sha256,
        "quantisation": model and model.quantisation,
        "target": setup.target,
        "suite_sha256": header.recipe.sha256,
        "bench_version": header.bench_version,
        "job_id": header.job and header.job.id,
        "header": header.model_dump_json(exclude={"recipe": {"cases"}}),
    }


def _sample_row(sample: Sample, position: int) -> Row:
    return {
        "position": position,
        "detail": sample.detail,
        "started_at": sample.started_at,
        "ended_at": sample.ended_at,
        "retries": sum(exchange.retries for exchange in sample.exchanges),
        "context_tokens": sample.context_tokens,
        "record": sample.model_dump_json(),
    }


def _measurement_rows(sample: Sample, judgements: Judgements) -> Iterator[Row]:
    for metric, value in judgements.values(sample).items():
        original = sample.values.get(metric)
        source = "scorer" if original is None else sample.sources.get(metric, "client")
        yield {"metric": metric, "value": value, "original": original, "source": source}
    if summary := sample.summary:
        yield {
            "metric": summary.metric,
            "value": summary.mean,
            "original": summary.mean,
            "source": "imported",
            "summary_deviation": summary.deviation,
            "summary_count": summary.count or 0,
        }
