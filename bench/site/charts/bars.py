"""Bar charts. They are rows of HTML, so names wrap on a phone and a reader can hide rows."""

from collections.abc import Mapping, Sequence
from math import log
from typing import NamedTuple

from bench.edition import Metric, Series
from bench.site.results.catalogue import PublishedRow
from bench.site.results.ratios import ShownRatio
from bench.site.results.result_set import Measure, ResultSet
from bench.site.results.rows import model_tag
from bench.site.tables.table import Heading
from bench.site.text import labels
from bench.site.text.wording import Wording

MAX_COLUMNS = 2
_LEAST_RATIO_SPAN = log(1.25)  # So that a difference of 1% never fills the chart.


class Bar(NamedTuple):
    """Positions are percentages of the column's width."""

    text: str
    start: float = 0
    width: float = 0
    interval: tuple[float, float] | None = None
    tip: str = ""
    look: str = ""  # CSS classes.
    name: str = ""  # Tells it from the other bars of its cell.
    at: str = ""  # A prompt length. A reader's choice of length shows only the bars that have it.
    hidden: bool = False  # Until that length is chosen.


class ColumnCase(NamedTuple):
    name: str
    at: str
    hidden: bool


class BarColumn(NamedTuple):
    title: str
    direction: str
    cases: Sequence[ColumnCase] = ()


class BarRow(NamedTuple):
    heading: Heading
    cells: list[list[Bar]]  # For each column.
    note: str = ""


class BarChart(NamedTuple):
    columns: list[BarColumn]
    rows: list[BarRow]
    legend: Sequence[tuple[str, str]] = ()  # CSS classes, and what they mean.
    look: str = ""
    origin: float | None = None  # Where to draw a line that the bars start from.

    @property
    def digits(self) -> int:
        """The length of its longest number. Every bar leaves that much room, so all start level."""
        bars = [bar for row in self.rows for cell in row.cells for bar in cell]
        return max((len(bar.text) for bar in bars if bar.look != "none"), default=0)


class BarSource(NamedTuple):
    """A row of a chart. Each column may take its figure from another page."""

    heading: Heading
    published: Sequence[PublishedRow | None]  # For each column.


def figure_bars(
    wording: Wording,
    sources: Sequence[BarSource],
    measures: Sequence[Measure],
    lengths: Sequence[str] = (),
) -> BarChart:
    """A column for each measure. It holds a bar for each of `lengths`, of which one is shown."""
    columns = []
    rows = [BarRow(source.heading, []) for source in sources]
    for index, (metric, shown_case) in enumerate(measures):
        published = [source.published[index] for source in sources]
        cases: Sequence[str | None] = lengths if shown_case in lengths else [shown_case]
        top = _scale_top(published, metric, cases)
        for row, source in zip(rows, published, strict=True):
            bars = [_bar(wording, source, Measure(metric, case), top) for case in cases]
            if len(cases) > 1:
                for place, case in enumerate(lengths):
                    bars[place] = bars[place]._replace(at=case, hidden=case != shown_case)
            row.cells.append(bars)

        names = []
        for case in filter(None, cases):
            knowing = [row.results for row in published if row and case in row.results.cases]
            name = wording.case(knowing[0], case) if knowing else case
            names.append(ColumnCase(name, case if len(cases) > 1 else "", case != shown_case))
        columns.append(BarColumn(wording.heading(metric), wording.direction(metric), names))
    return BarChart(columns, rows)


def question_bars(
    wording: Wording, row: PublishedRow, metric: Metric, cases: Sequence[str], look: str
) -> BarChart:
    """One row's figure for each question."""
    top = _scale_top([row], metric, cases)
    rows = []
    for case in cases:
        heading = Heading(wording.case(row.results, case), look=look)
        rows.append(BarRow(heading, [[_bar(wording, row, Measure(metric, case), top)]]))
    return BarChart([BarColumn(wording.heading(metric), wording.direction(metric))], rows)


def _scale_top(
    published: Sequence[PublishedRow | None], metric: Metric, cases: Sequence[str | None]
) -> float:
    """The value at a column's right edge. All lengths share it, so that a slowdown shows."""
    top = 1.0 if metric.format == "percent" else 0.0
    for results, series in filter(None, published):
        for case in cases:
            figure = results.figures.get((series.key, metric.name, case))
            if figure:
                top = max(top, figure.value, min(figure.high or 0, 2 * figure.value))
    return top or 1


def _bar(wording: Wording, row: PublishedRow | None, measure: Measure, top: float) -> Bar:
    found = row.results.find(row.series, *measure) if row else None
    if found is None:
        why = wording.why_missing(*row, measure.case) if row else ""
        return Bar(why or wording.say("not measured"), look="none")

    def position(value: float) -> float:
        return round(100 * min(1, max(0, value / top)), 1)

    figure = found.figure
    text = wording.figure(found)
    interval = None
    if figure.low is not None and figure.high is not None:
        interval = position(figure.low), position(figure.high)
    name = ", ".join(text.marks)
    return Bar(text.number, 0, position(figure.value), interval, text.in_full, name=name)


def ratio_bars(
    wording: Wording,
    results: ResultSet,
    shown: Sequence[ShownRatio],
    colours: Mapping[str, int],
    links: Mapping[str, str],
) -> BarChart | None:
    """A comparison at a glance: each model's ratios, for a short and a long prompt.

    `links` lead from a model's name to its own tables.
    """
    # By row and metric, then by case.
    ratios: dict[tuple[str, str], dict[str | None, ShownRatio]] = {}
    baselines = {}
    for ratio in shown:
        ratios.setdefault((ratio.series, ratio.metric), {})[ratio.case] = ratio
        baselines[ratio.series] = results.series[ratio.baseline]
    rated = {metric for _, metric in ratios}
    if not results.key_measures or results.key_measures[0].metric.name not in rated:
        return None
    measures = [m for m in results.key_measures if m.metric.name in rated][:MAX_COLUMNS]

    # The scale is logarithmic, so that twice and half are equally far from 1.
    logs = [0.0]
    for (_, rated_name), by_case in ratios.items():
        if any(measure.metric.name == rated_name for measure in measures):
            logs += [log(ratio.ratio) for ratio in by_case.values() if ratio.ratio > 0]
    scale = _RatioScale(min(logs), max(max(logs) - min(logs), _LEAST_RATIO_SPAN))

    rows = []
    sides = {results.series[key].label for key in baselines}
    for group, members in results.groups.items():
        rated_rows = [series for series in members if series.key in baselines]
        for series in rated_rows or members[:1]:
            cells = []
            for measure in measures:
                by_case = ratios.get((series.key, measure.metric.name), {})
                cells.append(_ratio_cell(wording, results, by_case, measure, scale, colours))
            name, under = group or series.label, None
            if len(sides) > 1 and rated_rows:
                name, under = series.label, group
            heading = Heading(name, under, links.get(group or ""), model=model_tag(series))
            note = _misfits(wording, results, members)
            if not note and not any(cells):
                note = wording.say("not measured")
            rows.append(BarRow(heading, cells if any(cells) else [], note))

    columns = [BarColumn(wording.metric(m), wording.direction(m)) for m, _ in measures]
    legend = _ratio_legend(wording, results, rows, colours)
    return BarChart(columns, rows, legend, "ratios", origin=scale.at(1))


class _RatioScale(NamedTuple):
    lowest: float  # Logarithms.
    span: float

    def at(self, ratio: float) -> float:
        return round(100 * (log(ratio) - self.lowest) / self.span, 1) if ratio > 0 else 0


def _ratio_cell(
    wording: Wording,
    results: ResultSet,
    by_case: Mapping[str | None, ShownRatio],
    measure: Measure,
    scale: _RatioScale,
    colours: Mapping[str, int],
) -> list[Bar]:
    """Shown at first are the finding's own case and the furthest one on its axis."""
    known = results.cases.get(measure.case or "")
    cases: list[str | None] = [measure.case]
    if known and known.axis:
        cases = [case.id for case in results.edition.cases if case.axis == known.axis]
    cases = [case for case in cases if case in by_case]
    if not cases:
        return []
    nearer = measure.case if measure.case in cases[:-1] else cases[0]
    shown = {nearer, cases[-1]}

    bars, level = [], scale.at(1)
    for case in cases:
        ratio = by_case[case]
        is_ahead = (ratio.ratio > 1) == (measure.metric.better != "lower")
        leader = results.series[ratio.series if is_ahead else ratio.baseline]
        start, end = sorted((level, scale.at(ratio.ratio)))
        is_length = case is not None and results.cases[case].tokens is not None
        bar = Bar(
            wording.language.times(ratio.ratio),
            start,
            round(end - start, 1),
            tip=_ratio_tip(wording, results, ratio),
            look=f"colour-{colours[leader.label]}" if ratio.separated else "unsure",
            name=wording.place(results, case),
            at=case if case and is_length else "",
            hidden=case not in shown,
        )
        bars.append(bar)
    return bars


def _ratio_tip(wording: Wording, results: ResultSet, ratio: ShownRatio) -> str:
    parts = []
    for key in (ratio.series, ratio.baseline):
        found = results.find(results.series[key], results.metrics[ratio.metric], ratio.case)
        if found:
            parts.append(f"{found.series.label}: {wording.amount(found)}")
    if not ratio.separated:
        parts.append(wording.say("not separated"))
    return "; ".join(parts)


def _misfits(wording: Wording, results: ResultSet, rows: Sequence[Series]) -> str:
    notes = []
    for series in rows:
        gap = results.first_misfit(series)
        if gap:
            reason = wording.label(labels.GAPS, gap.status)
            length = wording.place(results, gap.case)
            where = wording.say("%(reason)s at %(length)s", reason=reason, length=length)
            notes.append(f"{series.label}: {where}")
    return "; ".join(notes)


def _ratio_legend(
    wording: Wording, results: ResultSet, rows: Sequence[BarRow], colours: Mapping[str, int]
) -> list[tuple[str, str]]:
    used = {bar.look for row in rows for cell in row.cells for bar in cell}
    legend = []
    for label in dict.fromkeys(series.label for series in results.edition.series):
        if f"colour-{colours[label]}" in used:
            legend.append((f"colour-{colours[label]}", wording.say("%(name)s ahead", name=label)))
    if "unsure" in used:
        legend.append(("unsure", wording.say("not separated")))
    return legend
