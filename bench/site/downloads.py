"""A page's data as CSV and JSON, at full precision."""

import csv
import re
from functools import cache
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


@cache
def _quoted(*texts: str | None) -> str:
    """Part of a line. Most of a site's lines share their texts, and quoting is the slow part."""
    line = StringIO()
    csv.writer(line).writerow(map(_text, texts))
    return line.getvalue().removesuffix("\r\n")


def as_csv(edition: Edition) -> str:
    def described(series: Series, replaced_on: str = "") -> str:
        setup = series.setup
        return _quoted(
            series.label, model_name(series), setup.hardware.name, setup.engine,
            setup.engine_version, series.measured_on.isoformat(), replaced_on,
        )  # fmt: skip

    current = {series.key: described(series) for series in edition.series}
    rows = [(current[figure.series], figure) for figure in edition.figures]
    for earlier in edition.history:
        start = described(earlier.series, earlier.replaced_on.isoformat())
        rows += [(start, figure) for figure in earlier.figures]
    units = {metric.name: metric.unit for metric in edition.metrics}

    lines = [",".join(_COLUMNS)]
    for start, f in rows:
        numbers = f"{f.value},{f.low},{f.high},{f.n},{f.source},{f.gpu_share}".replace("None", "")
        lines.append(f"{start},{_quoted(f.metric, units.get(f.metric), f.case)},{numbers}")
    return "\r\n".join([*lines, ""])


def as_json(edition: Edition) -> str:
    return edition.model_dump_json(exclude={"anchors"})
