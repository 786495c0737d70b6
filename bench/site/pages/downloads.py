"""A page's data as CSV and JSON, at full precision."""

import csv
import re
from collections.abc import Iterator
from functools import cache, lru_cache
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

# The last correction of each figure, by its series, setup id, metric and case.
_Corrected = dict[tuple[str, str, str, str | None], tuple[Correction, Change]]


def as_csv(page: IndexedPage) -> bytes:
    """A line for each figure, each prompt that gave none, and each figure that was removed."""
    corrected: _Corrected = {}
    for correction in page.edition.corrections:
        for change in correction.changes:
            key = (change.series, change.setup_id, change.metric.name, change.case)
            corrected[key] = (correction, change)

    lines = [",".join(COLUMNS)]
    for results in page.sections:
        lines += _lines(results, corrected)
    for correction, change in corrected.values():
        if change.new is None:
            start = _texts(change.label, *[None] * 6)
            what = _texts(change.metric.name, change.metric.unit, change.case)
            lines.append(f"{start},{what},,,,,,,removed,,,,{_correction(correction, change)}")
    return "\r\n".join([*lines, ""]).encode()


def _lines(results: ResultSet, corrected: _Corrected) -> Iterator[str]:
    edition = results.edition
    current = {series.key: _setup(edition, series) for series in edition.series}
    figures = [(results.series[f.series], current[f.series], f) for f in edition.figures]
    for earlier in edition.history:
        setup = _setup(edition, earlier.series, earlier.replaced_on.isoformat())
        figures += [(earlier.series, setup, figure) for figure in earlier.figures]

    units = {metric.name: metric.unit for metric in edition.metrics}
    for series, (start, end), figure in figures:
        what = _texts(figure.metric, units.get(figure.metric), figure.case)
        numbers = _plain(
            figure.value, figure.low, figure.high, figure.n, figure.source, figure.gpu_share
        )
        last = corrected.get((series.key, series.setup_id, figure.metric, figure.case))
        yield f"{start},{what},{numbers},ok,{end},{_correction(*last) if last else ',,'}"
    for gap in edition.gaps:
        start, end = current[gap.series]
        yield f"{start},{_texts(None, None, gap.case)},,,,{gap.count},,,{gap.status},{end},,,"


def _setup(edition: Edition, series: Series, replaced_on: str = "") -> tuple[str, str]:
    """A row's columns before its figure, and those after the status."""
    setup = series.setup
    model = setup.model.name if setup.model else setup.target
    start = _texts(
        series.label, model, setup.hardware.name, setup.engine, setup.engine_version,
        series.measured_on.isoformat(), replaced_on,
    )  # fmt: skip
    sha256 = setup.model.sha256 if setup.model else None
    return start, _texts(edition.suite, sha256, " ".join(series.conditions))


def _correction(correction: Correction, change: Change) -> str:
    return f"{change.old.value},{_texts(correction.at.date().isoformat(), correction.reason)}"


@lru_cache(maxsize=2**14)
def _plain(*fields: float | str | None) -> str:
    """Some fields that need no quoting. Every comparison repeats the figures of its test pages."""
    return ",".join(["" if field is None else str(field) for field in fields])


@cache
def _texts(*texts: str | None) -> str:
    """Some fields of a line. Most of a site's lines share their texts, and quoting is slow."""
    line = StringIO()
    csv.writer(line).writerow(map(_text, texts))
    return line.getvalue().removesuffix("\r\n")


def _text(text: str | None) -> str:
    """Keep a text from being read as a formula.

    A spreadsheet that splits at semicolons, as Turkish ones do, starts a new cell after each.
    """
    return "".join(map(spreadsheet_text, re.split(r'([;\t\r\n]"*)', text or "")))


def as_json(edition: Edition) -> bytes:
    text = edition.model_dump_json(exclude={"anchors": True, "sections": {"__all__": {"anchors"}}})
    return text.encode()
