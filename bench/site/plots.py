"""Which charts a page has, and their geometry.

A drawing holds numbers only. Names, colours and words are slots that a build fills in, so one
drawing serves every language, and its hash needs no charting library.
"""

import hashlib
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from math import inf
from typing import Literal

from bench.edition import Figure, Metric, Series, Trace
from bench.site.numbers import is_percent
from bench.site.sheet import Sheet, Slice, full_label

STYLE = 2  # Raise it when `drawing` or `svg` changes, so that stored charts are drawn again.
MAX_LINES = 8  # As many as there are colours that can be told apart.
DASHES = [[1, 0], [6, 2], [2, 2], [8, 2, 2, 2], [4, 4], [1, 3], [10, 3], [6, 2, 1, 2]]
_LABEL_CHARACTERS = 48
_CHARTED_BY_LENGTH = ("decode_tokens_per_s", "prefill_tokens_per_s")
_CHARTED_OVERALL = ("output_tokens", "seconds_per_answer", "joules_per_token")

Mark = tuple[int, float, float | None, float | None, float | None]  # Series, x, value, low, high.


@dataclass(frozen=True)
class Plot:
    """For bars, a mark's x is the number of lines that its label takes."""

    form: Literal["bars", "lines", "trace"]
    metric: Metric
    series: list[Series]
    marks: list[Mark]
    cases: list[str | None] = field(default_factory=list)
    figures: list[Figure | None] = field(default_factory=list)  # One for each mark.
    group: str | None = None

    def label(self, series: Series) -> str:
        return series.label if self.group else full_label(series)

    @cached_property
    def key(self) -> str:
        numbers = [inf if number is None else number for mark in self.marks for number in mark]
        kind = f"{STYLE} {self.form} {is_percent(self.metric)}".encode()
        return hashlib.sha256(kind + struct.pack(f"<{len(numbers)}d", *numbers)).hexdigest()[:20]


@dataclass(frozen=True)
class Plots:
    leading: Plot | None  # Stands beside the key figures.
    by_length: list[tuple[Slice, Plot | None]]
    overall: list[Plot]
    traces: list[Plot]

    def __iter__(self) -> Iterator[Plot]:
        yield from filter(None, [self.leading, *(plot for _, plot in self.by_length)])
        yield from self.overall
        yield from self.traces


@cache
def label_lines(label: str) -> list[str]:
    """Broken after a separator where there is one, since model names have few spaces."""
    most = _LABEL_CHARACTERS
    return re.findall(rf"(?s).{{1,{most}}}$|.{{1,{most - 1}}}[ /:_-]|.{{{most}}}", label) or [""]


def plots_of(sheet: Sheet) -> Plots:
    edition = sheet.edition
    if edition.withdrawal:
        return Plots(None, [], [], [])
    leading = None
    if sheet.key_figures and not sheet.by_length:
        metric, case = sheet.key_figures[0]
        leading = _bars(sheet, Slice(metric, edition.series, [case]))
    return Plots(
        leading=leading,
        by_length=[(part, _by_length(sheet, part)) for part in sheet.by_length],
        overall=[
            _bars(sheet, Slice(metric, edition.series, [None]))
            for metric in sheet.overall
            if metric.name in _CHARTED_OVERALL and not (leading and leading.metric is metric)
        ],
        traces=_traces(sheet),
    )


def _by_length(sheet: Sheet, part: Slice) -> Plot | None:
    name = part.metric.name
    counts = {
        case: sum((series.key, name, case) in sheet.figures for series in part.series)
        for case in part.cases
    }
    measured = [case for case in part.cases if counts[case]]
    if name not in _CHARTED_BY_LENGTH or not measured:
        return None
    if len(measured) == 1 or len(part.series) > MAX_LINES:
        commonest = max(measured, key=lambda case: counts[case])
        return _bars(sheet, Slice(part.metric, part.series, [commonest], part.group))
    marks, figures = [], []
    for index, series in enumerate(part.series):
        for case in measured:
            figure = sheet.figures.get((series.key, name, case))
            if figure or (series.key, case) in sheet.gaps:  # A failed length breaks the line.
                marks.append(_mark(index, sheet.cases[case or ""].tokens or 0, figure))
                figures.append(figure)
    return Plot("lines", part.metric, part.series, marks, part.cases, figures, part.group)


def _bars(sheet: Sheet, part: Slice) -> Plot:
    ranked = sheet.ranked(part.metric, part.cases[0])
    rows = [series for series in ranked if part.group in (None, series.group)]
    figures = [sheet.figures.get((series.key, part.metric.name, part.cases[0])) for series in rows]
    plot = Plot("bars", part.metric, rows, [], part.cases, figures, part.group)
    plot.marks.extend(
        _mark(index, len(label_lines(plot.label(series))), figures[index])
        for index, series in enumerate(rows)
    )
    return plot


def _mark(series: int, x: float, figure: Figure | None) -> Mark:
    if figure is None:
        return series, x, None, None, None
    return series, x, figure.value, figure.low, figure.high


def _traces(sheet: Sheet) -> list[Plot]:
    together: dict[tuple[str, str | None], list[Trace]] = {}
    for trace in sheet.edition.traces:
        if trace.points:
            group = sheet.series[trace.series].group
            together.setdefault((trace.quantity, group), []).append(trace)
    plots = []
    for (quantity, group), traces in together.items():
        unit = "°C" if quantity == "temperature_c" else "W"
        metric = Metric(name=quantity, unit=unit, interval="none")
        for start in range(0, len(traces), MAX_LINES):
            shown = traces[start : start + MAX_LINES]
            marks: list[Mark] = [
                (index, seconds, value, None, None)
                for index, trace in enumerate(shown)
                for seconds, value in trace.points
            ]
            series = [sheet.series[trace.series] for trace in shown]
            plots.append(Plot("trace", metric, series, marks, group=group))
    return plots
