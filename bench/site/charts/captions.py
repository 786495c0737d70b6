"""Gives a stored drawing its words and colours, in one language."""

from collections.abc import Iterator, Mapping
from datetime import date
from html import escape
from typing import NamedTuple

from markupsafe import Markup

from bench.edition import PublicAxis, PublicMetric
from bench.site.charts.legend import DASHES, SHAPES
from bench.site.charts.plots import Line, Plot
from bench.site.results.result_set import ResultSet
from bench.site.results.rows import card_tag, model_tag
from bench.site.text import labels
from bench.site.text.numbers import symbol
from bench.site.text.wording import Wording

_SYMBOLS = list(SHAPES.values())


class LegendEntry(NamedTuple):
    line: int
    label: str
    colour: int
    shape: str  # Empty for a line with no marks, which has `dashes` instead.
    dashes: str
    remark: str
    model: str
    card: str


class DrawnChart(NamedTuple):
    svg: Markup
    legend: list[LegendEntry]
    form: str


def captioned(
    wording: Wording, results: ResultSet, plot: Plot, drawing: str, colours: Mapping[str, int]
) -> DrawnChart:
    svg = drawing.format(
        colour=[f"colour-{colours[line.colour_of]}" for line in plot.lines],
        x_tick=[escape(_x_tick(wording, plot, tick)) for tick in plot.ticks],
        y_tick=[wording.language.tick(tick, plot.metric) for tick in plot.geometry.y.ticks],
        x_title=escape(_x_title(wording, plot)),
        y_title=escape(_y_title(wording, plot)),
        label=[escape(label) for label in _labels(wording, results, plot)],
        tip=[escape(tip) for tip in _tips(wording, results, plot)],
        summary=escape(_summary(wording, plot)),
    )

    legend = []
    for index, line in enumerate(plot.lines):
        shape, dashes = _SYMBOLS[index % len(_SYMBOLS)], ""
        if plot.geometry.form == "trace":
            shape, dashes = "", " ".join(map(str, DASHES[index % len(DASHES)]))
        remark = _why_it_breaks(wording, results, plot, line) if results.gaps else ""
        tags = model_tag(line.series), card_tag(line.series)
        legend.append(
            LegendEntry(index, line.label, colours[line.colour_of], shape, dashes, remark, *tags)
        )
    return DrawnChart(Markup(svg), legend, plot.geometry.form)


def _why_it_breaks(wording: Wording, results: ResultSet, plot: Plot, line: Line) -> str:
    """Such as "out of memory at 31,000", for each reason that a line lacks a point."""
    missing = []  # A row, a case, and what that place is called on the chart.
    if isinstance(plot.along, PublicAxis):
        for case in results.edition.cases:
            if case.axis == plot.along.name and (line.series.key, case.id) in results.gaps:
                missing.append((line.series, case.id, wording.place(results, case.id)))
    elif isinstance(plot.along, str) and plot.case:
        for series in results.groups[line.series.group]:
            missing.append((series, plot.case, series.differs.get(plot.along, "")))

    places: dict[str, list[str]] = {}
    for series, name, place in missing:
        if not results.find(series, plot.metric, name):
            for gap in results.gaps.get((series.key, name), ()):
                places.setdefault(wording.label(labels.GAPS, gap.status), []).append(place)
    remarks = []
    for reason, where in places.items():
        span = " – ".join(dict.fromkeys([where[0], where[-1]])) if where[2:] else " / ".join(where)
        remarks.append(wording.say("%(reason)s at %(length)s", reason=reason, length=span))
    return "; ".join(remarks)


def _x_tick(wording: Wording, plot: Plot, tick: float | str | date) -> str:
    if isinstance(tick, date):
        return wording.language.day(tick)
    if isinstance(tick, str):
        return tick
    if isinstance(plot.along, PublicMetric):
        return wording.language.tick(tick, plot.along)
    return wording.language.short(tick)


def _x_title(wording: Wording, plot: Plot) -> str:
    along, say = plot.along, wording.say
    if isinstance(along, PublicAxis):
        name = along.label.say(wording.code)
        return say("%(axis)s, log scale", axis=name) if along.scale == "log" else name
    if isinstance(along, PublicMetric):
        return _with_direction(wording, along)
    if along:
        return wording.setup_part(along)
    return say("Seconds into the run") if plot.traces else say("Versions, by date")


def _y_title(wording: Wording, plot: Plot) -> str:
    if isinstance(plot.along, PublicMetric):
        return _with_direction(wording, plot.metric)
    return symbol(plot.metric)  # The chart's heading names the metric.


def _with_direction(wording: Wording, metric: PublicMetric) -> str:
    heading, direction = wording.heading(metric), wording.direction(metric)
    return f"{heading}, {direction}" if direction else heading


def _labels(wording: Wording, results: ResultSet, plot: Plot) -> Iterator[str]:
    """The names that stand beside marks."""
    for label in plot.geometry.labels:
        case = plot.figures[label.mark][0].figure.case
        line = plot.lines[plot.geometry.marks[label.mark].line]
        yield wording.place(results, case) if case else line.label


def _tips(wording: Wording, results: ResultSet, plot: Plot) -> Iterator[str]:
    """A tooltip for each mark, or in a trace for each line."""
    if plot.traces:
        yield from (line.label for line in plot.lines)
        return
    for mark, figures in zip(plot.geometry.marks, plot.figures, strict=True):
        if not figures:
            yield ""
            continue
        found = figures[0]
        where = plot.lines[mark.line].label
        if plot.along is None:
            where += f", {wording.language.day(found.series.measured_on)}"
        elif isinstance(plot.along, str):
            where += f", {found.series.label}"
        elif found.figure.case:
            where += f", {wording.case(results, found.figure.case)}"
        tip = f"{where}: {wording.figure(found).in_full}"
        for other in figures[1:]:
            tip += f"; {wording.metric(other.metric)}: {wording.amount(other)}"
        yield tip


def _summary(wording: Wording, plot: Plot) -> str:
    return wording.say(
        "Chart: %(what)s, for %(who)s. The table beside it has the numbers.",
        what=wording.heading(plot.metric),
        who=wording.language.listing([line.label for line in plot.lines]),
    )
