"""Bringing the database up to date with the journals and review files."""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from duckdb import DuckDBPyConnection
from pydantic_core import to_json

from bench import __version__
from bench.errors import BenchError
from bench.files import Home, file_stamp
from bench.records import Sample
from bench.store.journal import Run, journal_path, read_journal
from bench.store.order import sequence_of
from bench.store.reviews import Judgements, exclusion_reason, read_reviews, review_path
from bench.store.schema import TABLES

# DuckDB needs many times a batch's size to read it, so batches start small and grow slowly.
SMALLEST_BATCH_BYTES, LARGEST_BATCH_BYTES = 2**17, 2**20

Columns = dict[str, object]  # One row's values, by column.


def _file_stamps(folder: Path) -> dict[str, str]:
    """By run id."""
    stamps = {}
    if folder.is_dir():
        for entry in os.scandir(folder):
            if entry.name.endswith(".jsonl") and not entry.name.startswith("."):
                stamps[entry.name.removesuffix(".jsonl")] = file_stamp(entry.stat())
    return stamps


def outdated(
    connection: DuckDBPyConnection, home: Home, only: Collection[str] | None
) -> dict[str, str | None]:
    """The runs to load again, with their new stamps; None for a run whose journal is gone."""
    reviews = _file_stamps(home.reviews)
    on_disk = {}
    for run_id, journal in _file_stamps(home.runs).items():
        # Another version of bench may read the same files into other rows.
        on_disk[run_id] = f"{journal} {reviews.get(run_id)} {__version__}"
    loaded = dict(connection.execute("SELECT run_id, stamp FROM loaded").fetchall())
    runs = on_disk.keys() | loaded.keys() if only is None else only
    return {run: on_disk.get(run) for run in sorted(runs) if on_disk.get(run) != loaded.get(run)}


def load(connection: DuckDBPyConnection, home: Home, only: Collection[str] | None) -> None:
    """Replace the rows of the outdated runs, in one transaction."""
    stamps = outdated(connection, home, only)
    connection.begin()
    for table in TABLES:
        column = "id" if table == "runs" else "run_id"
        connection.execute(f"DELETE FROM {table} WHERE {column} IN ?", [list(stamps)])
    insert_rows(connection, _rows_of_runs(home, stamps))
    connection.commit()


def insert_rows(connection: DuckDBPyConnection, rows: Iterable[tuple[str, Columns]]) -> None:
    """Add each row to the table that it names. A column that a row leaves out is null."""
    batches: dict[str, bytearray] = defaultdict(bytearray)
    batch_bytes = SMALLEST_BATCH_BYTES
    for table, row in rows:
        batches[table] += b"," + to_json(row)
        if len(batches[table]) > batch_bytes:
            _insert_batch(connection, table, batches.pop(table))
            batch_bytes = min(LARGEST_BATCH_BYTES, batch_bytes + batch_bytes // 50)
    for table, batch in batches.items():
        _insert_batch(connection, table, batch)


def _insert_batch(connection: DuckDBPyConnection, table: str, batch: bytearray) -> None:
    """`batch` holds JSON objects, each after a comma."""
    # The types are declared, or a version that looks like a date would become one.
    types = {column: kind.replace("JSON", "VARCHAR") for column, kind in TABLES[table].items()}
    # The rows come from a subquery. As a constant, the planner would parse and copy them, slowly.
    connection.execute(
        f"INSERT INTO {table} BY NAME SELECT unnest(from_json(batch, ?), max_depth := 2) "
        "FROM (SELECT unnest([?]) AS batch)",
        [json.dumps([types]), f"[{batch[1:].decode()}]"],
    )


def _rows_of_runs(home: Home, stamps: dict[str, str | None]) -> Iterator[tuple[str, Columns]]:
    for run_id, stamp in stamps.items():
        if stamp is not None:
            yield from _rows_of_run(home, run_id, stamp)


def _rows_of_run(home: Home, run_id: str, stamp: str) -> Iterator[tuple[str, Columns]]:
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
    of_run: Columns = {"run_id": run_id}

    yield "runs", _run_row(run)
    yield "loaded", of_run | {"stamp": stamp, "excluded": exclusion_reason(reviews)}
    for position, case in enumerate(run.header.recipe.cases):
        record = case.model_dump_json()
        yield "cases", of_run | vars(case) | {"position": position, "record": record}
    for position, sample in enumerate(run.samples.values()):
        of_sample = of_run | {
            "case_id": sample.case,
            "repeat": sample.repeat,
            "phase": sample.phase,
            "status": sample.status,
            "gpu_share": sample.gpu_share,
            "conditions": sample.conditions,
        }
        yield "samples", of_sample | _sample_row(sample, position)
        for row in _measurement_rows(sample, judgements):
            yield "measurements", of_sample | row
    for reading in run.readings:
        yield "readings", of_run | vars(reading)
    for review in reviews:
        record = review.model_dump_json()
        yield "reviews", of_run | {"at": review.at, "kind": review.record, "record": record}


def _run_row(run: Run) -> Columns:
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
        "sequence": sequence_of(header),
    }


def _sample_row(sample: Sample, position: int) -> Columns:
    return {
        "position": position,
        "detail": sample.detail,
        "started_at": sample.started_at,
        "ended_at": sample.ended_at,
        "retries": sum(exchange.retries for exchange in sample.exchanges),
        "context_tokens": sample.context_tokens,
        "record": sample.model_dump_json(),
    }


def _measurement_rows(sample: Sample, judgements: Judgements) -> Iterator[Columns]:
    for metric, value in judgements.values(sample).items():
        original, source = sample.values.get(metric), judgements.source(sample, metric)
        yield {"metric": metric, "value": value, "original": original, "source": source}
    summary = sample.summary
    if summary:
        yield {
            "metric": summary.metric,
            "value": summary.mean,
            "original": summary.mean,
            "source": sample.sources.get(summary.metric, "imported"),
            "summary_deviation": summary.deviation,
            "summary_count": summary.count or 0,
        }
