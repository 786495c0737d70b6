"""A page's data as CSV and JSON, at full precision."""

import csv
import re
from collections.abc import Iterator
from functools import cache
from io import StringIO

from bench.edition import Change, Correction, Edition, Series
from bench.files import spreadsheet_text
from bench.site.results.catalogue import IndexedPage
from bench.site.results.result_set import ResultSet

COLUMNS = [
    "series", "model", "hardware", "engine", "engine_version", "measured_on", "replaced_on",
    "metric", "unit", "case", "value", "low", "high", "n", "source", "gpu_share",
    "status", "suite", "model_sha256", "conditions",
    "previous_value", "corrected_on", "correction_reason",
]  # fmt: skip

CsvRow = dict[str, object]
_Corrected = dict[tuple[str, str, str, str | None], tuple[Correction, Change]]


def as_csv(page: IndexedPage) -> str:
    """A line for each figure, each prompt that gave none, and each figure that was removed."""
    corrected: _Corrected = {}  # The last correction of each figure.
    for correction in page.edition.corrections:
        for change in correction.changes:
            key = (change.series, change.setup_id, change.metric.name, change.case)
            corrected[key] = (correction, change)

    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    for results in page.sections:
        writer.writerows(map(row.get, COLUMNS) for row in _rows(results, corrected))
    for correction, change in corrected.values():
        if change.new is None:
            row = {"series": _text(change.label), "status": "removed", "case": _text(change.case)}
            row |= {"metric": change.metric.name, "unit": _text(change.metric.unit)}
            writer.writerow(map((row | _correction(correction, change)).get, COLUMNS))
    return text.getvalue()


def _rows(results: ResultSet, corrected: _Corrected) -> Iterator[CsvRow]:
    edition = results.edition
    current = {series.key: _setup(edition, series) for series in edition.series}
    figures = [(results.series[f.series], current[f.series], f) for f in edition.figures]
    for earlier in edition.history:
        setup = _setup(edition, earlier.series) | {"replaced_on": earlier.replaced_on}
        figures += [(earlier.series, setup, figure) for figure in earlier.figures]

    units = {metric.name: _text(metric.unit) for metric in edition.metrics}
    for series, setup, figure in figures:
        row = setup | {
            "metric": figure.metric,
            "unit": units.get(figure.metric),
            "case": _text(figure.case),
            "value": figure.value,
            "low": figure.low,
            "high": figure.high,
            "n": figure.n,
            "source": figure.source,
            "gpu_share": figure.gpu_share,
            "status": "ok",
        }
        last = corrected.get((series.key, series.setup_id, figure.metric, figure.case))
        yield row | _correction(*last) if last else row
    for gap in edition.gaps:
        yield current[gap.series] | {"case": _text(gap.case), "n": gap.count, "status": gap.status}


def _setup(edition: Edition, series: Series) -> CsvRow:
    setup = series.setup
    texts = {
        "series": series.label,
        "model": setup.model.name if setup.model else setup.target,
        "hardware": setup.hardware.name,
        "engine": setup.engine,
        "engine_version": setup.engine_version,
        "measured_on": series.measured_on.isoformat(),
        "suite": edition.suite,
        "model_sha256": setup.model.sha256 if setup.model else None,
        "conditions": " ".join(series.conditions),
    }
    return {column: _text(text) for column, text in texts.items()}


def _correction(correction: Correction, change: Change) -> CsvRow:
    return {
        "previous_value": change.old.value,
        "corrected_on": correction.at.date(),
        "correction_reason": _text(correction.reason),
    }


@cache
def _text(text: str | None) -> str:
    """Keep a text from being read as a formula.

    A spreadsheet that splits at semicolons, as Turkish ones do, starts a new cell after each.
    """
    return "".join(map(spreadsheet_text, re.split(r'([;\t\r\n]"*)', text or "")))


def as_json(edition: Edition) -> str:
    return edition.model_dump_json(exclude={"anchors": True, "sections": {"__all__": {"anchors"}}})
