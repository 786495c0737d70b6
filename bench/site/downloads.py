"""A page's data as CSV and JSON, at full precision."""

import csv
import re
from io import StringIO

from bench.edition import Edition, Series
from bench.files import spreadsheet_text
from bench.site.sheet import model_name

_COLUMNS = [
    "series", "model", "hardware", "engine", "engine_version", "measured_on", "replaced_on",
    "metric", "unit", "case", "value", "low", "high", "n", "source", "gpu_share",
]  # fmt: skip


def _text(text: str | None) -> str:
    """A spreadsheet that splits at semicolons, as Turkish ones do, starts a cell after each."""
    return "".join(map(spreadsheet_text, re.split(r'([;\t\r\n]"*)', text or "")))


def as_csv(edition: Edition) -> str:
    def described(series: Series) -> list[str]:
        setup = series.setup
        texts = (series.label, model_name(series), setup.hardware.name, setup.engine)
        return [*map(_text, (*texts, setup.engine_version)), series.measured_on.isoformat()]

    current = {series.key: [*described(series), ""] for series in edition.series}
    rows = [(current[figure.series], figure) for figure in edition.figures]
    for earlier in edition.history:
        start = [*described(earlier.series), earlier.replaced_on.isoformat()]
        rows += [(start, figure) for figure in earlier.figures]
    units = {metric.name: _text(metric.unit) for metric in edition.metrics}
    cases = {case: _text(case) for case in {figure.case for _, figure in rows}}

    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    writer.writerows(
        [*start, f.metric, units.get(f.metric), cases[f.case], f.value, f.low, f.high, f.n,
         f.source, f.gpu_share]
        for start, f in rows
    )  # fmt: skip
    return text.getvalue()


def as_json(edition: Edition) -> str:
    return edition.model_dump_json(exclude={"anchors"})
