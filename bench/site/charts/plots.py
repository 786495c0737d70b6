"""Which line and point charts a test or comparison has, and what each shows.

Nothing here depends on the language, so one stored drawing serves every language.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple

from bench.edition import PublicAxis, PublicMetric, PublicText, Series, Trace
from bench.site.charts.geometry import (
    Form,
    Geometry,
    Mark,
    Scale,
    padded_scale,
    place_labels,
    positions_along,
    round_scale,
    ticks_with_room,
)
from bench.site.results.catalogue import COLOURS, PublishedRow
from bench.site.results.result_set import Breakdown, ResultSet, RowFigure
from bench.site.results.rows import full_label, model_name
from bench.site.text.numbers import shown_scale

MAX_LINES = COLOURS
_DATE_CHARACTERS = 11


class Line(NamedTuple):
    label: str
    colour_of: str  # The label whose colour it has.
    series: Series


class Plot(NamedTuple):
    metric: PublicMetric
    # What runs along the bottom: an axis of cases, another metric, or a swept setting's name.
    # None is time: seconds in a trace, and otherwise dates.
    along: PublicAxis | PublicMetric | str | None
    ticks: Sequence[float | str | date]  # What each tick along the bottom stands for.
    lines: list[Line]
    geometry: Geometry
    # For each mark, its figure and then any figure that gave its x. Empty for a break in a line.
    figures: Sequence[Sequence[RowFigure]] = ()
    case: str | None = None
    group: str | None = None
    traces: Sequence[Trace] = ()


class _Marks:
    """Collects a plot's marks with the figures that they show."""

    def __init__(self) -> None:
        self.marks: list[Mark] = []
        self.figures: list[Sequence[RowFigure]] = []

    def add(self, line: int, x: float, *figures: RowFigure) -> None:
        self.figures.append(figures)
        if not figures:
            self.marks.append(Mark(line, x, None))
            return
        figure, scale = figures[0].figure, shown_scale(figures[0].metric)
        low = high = None
        if figure.low is not None and figure.high is not None:
            low, high = figure.low * scale, figure.high * scale
        self.marks.append(Mark(line, x, figure.value * scale, low, high))

    def y_scale(self, metric: PublicMetric, from_zero: bool = True) -> Scale:
        if metric.format == "percent" and from_zero:
            return round_scale(0, 100)
        values = [mark.y for mark in self.marks if mark.y is not None]
        # One very wide interval must not flatten every line, so it is cut off at the edge.
        reach = max(values) + abs(max(values)) / 2
        highs = [mark.high for mark in self.marks if mark.high is not None]
        highest = min(max(values + highs), reach)
        lowest = min(0, *values)
        if not from_zero:
            lows = [mark.low for mark in self.marks if mark.low is not None]
            lowest = max(min(values + lows), lowest)
        if metric.format == "percent" and lowest == highest:
            return round_scale(0, 100)
        return round_scale(lowest, highest)


class Plots:
    """The line and point charts of one test or comparison."""

    def __init__(self, results: ResultSet) -> None:
        self.results = results
        self.edition = results.edition

    def __iter__(self) -> Iterator[Plot]:
        yield from self.along_axes.values()
        yield from self.sweeps
        yield from self.tradeoffs
        yield from self.over_time
        yield from self.traces

    @cached_property
    def along_axes(self) -> dict[int, Plot]:
        """By their place in `results.along_axes`."""
        plots = {}
        for index, part in enumerate(self.results.along_axes):
            if part.metric.chart == "line" and len(part.series) <= MAX_LINES:
                plot = self._along_axis(part)
                if plot:
                    plots[index] = plot
        return plots

    def _along_axis(self, part: Breakdown) -> Plot | None:
        results = self.results
        assert part.axis is not None
        cases = []
        for case in part.cases:
            for series in part.series:
                if (series.key, part.metric.name, case) in results.figures:
                    cases.append(case)
                    break
        if len(cases) < 2:
            return None
        places = [results.cases[case].place or 0 for case in cases]
        positions = positions_along(places, part.axis.scale == "log")
        marks = _Marks()
        for line, series in enumerate(part.series):
            for case, x in zip(cases, positions, strict=True):
                found = results.find(series, part.metric, case)
                if found:
                    marks.add(line, x, found)
                elif (series.key, case) in results.gaps:
                    marks.add(line, x)
        ticks = ticks_with_room(positions, len(f"{places[-1]:,g}"))
        x_scale = padded_scale(positions, ticks)
        geometry = Geometry("lines", x_scale, marks.y_scale(part.metric), tuple(marks.marks))
        lines = [Line(series.label, series.label, series) for series in part.series]
        named = [places[index] for index in ticks]
        return Plot(part.metric, part.axis, named, lines, geometry, marks.figures, group=part.group)

    @cached_property
    def sweeps(self) -> list[Plot]:
        """Each key figure along the one swept setting, with a line for each model."""
        if len(self.edition.swept) != 1 or len(self.results.groups) > MAX_LINES:
            return []
        setting = self.edition.swept[0]
        values = list(dict.fromkeys(row.differs.get(setting, "") for row in self.edition.series))
        positions = [float(index) for index in range(len(values))]
        ticks = ticks_with_room(positions, max(map(len, values)))
        lines = []
        for group, rows in self.results.groups.items():
            name = group or model_name(rows[0])
            lines.append(Line(name, name, rows[0]))

        plots = []
        for metric, case in self.results.key_measures:
            marks = _Marks()
            for line, rows in enumerate(self.results.groups.values()):
                for series in rows:
                    found = self.results.find(series, metric, case)
                    x = values.index(series.differs.get(setting, ""))
                    marks.add(line, x, *filter(None, [found]))
            if metric.warning == "none" and any(marks.figures):
                scale = padded_scale(positions, ticks)
                geometry = Geometry("lines", scale, marks.y_scale(metric), tuple(marks.marks))
                named = [values[index] for index in ticks]
                plots.append(Plot(metric, setting, named, lines, geometry, marks.figures, case))
        return plots

    @cached_property
    def tradeoffs(self) -> list[Plot]:
        """Each metric against each of the others that it names, such as a score against time."""
        plots = []
        for metric in self.edition.metrics:
            for name in metric.against:
                other = self.results.metrics.get(name)
                plot = self._tradeoff(metric, other) if other else None
                if plot:
                    plots.append(plot)
        return plots

    def _tradeoff(self, metric: PublicMetric, other: PublicMetric) -> Plot | None:
        """A line through each row's cases if both metrics have those, else a point for each row."""
        results = self.results
        shared = results.cases_of[metric.name] & results.cases_of[other.name]
        cases: list[str | None] = [c.id for c in self.edition.cases if c.axis and c.id in shared]
        form: Form = "lines"
        if None in shared or not cases:
            cases, form = [None], "points"

        marks, names = _Marks(), []
        lines: list[Line] = []
        for series in self.edition.series:
            before = len(marks.marks)
            label = full_label(series) if len(results.groups) > 1 else series.label
            for case in cases:
                found = results.find(series, metric, case)
                against = results.find(series, other, case)
                if found and against:
                    marks.add(len(lines), against.figure.value * shown_scale(other), found, against)
                    names.append(f"{results.cases[case].place or 0:,g}" if case else label)
            if len(marks.marks) > before:
                lines.append(Line(label, series.label, series))
        if len(marks.marks) < 2:
            return None

        across = [mark.x for mark in marks.marks]
        x_scale = round_scale(min(0, *across), max(across))
        is_fine = metric.format == "percent" and min(m.y or 0 for m in marks.marks) > 80
        y_scale = marks.y_scale(metric, from_zero=not is_fine)
        labels = place_labels(marks.marks, list(map(len, names)), x_scale, y_scale)
        geometry = Geometry(form, x_scale, y_scale, tuple(marks.marks), labels)
        return Plot(metric, other, x_scale.ticks, lines, geometry, marks.figures)

    @cached_property
    def over_time(self) -> list[Plot]:
        """Each overall metric of a system under test, from version to version."""
        rows = [series for series in self.edition.series if series.setup.target][:MAX_LINES]
        versions = [self._versions(series) for series in rows]
        if not any(len(its) > 1 for its in versions):
            return []
        moments = sorted({moment for its in versions for moment in its})
        positions = [float(index) for index in range(len(moments))]
        ticks = ticks_with_room(positions, _DATE_CHARACTERS)
        lines = [Line(series.label, series.label, series) for series in rows]

        plots = []
        for metric in self.results.overall:
            marks = _Marks()
            for line, its in enumerate(versions):
                for moment, figures in its.items():
                    if metric.name in figures:
                        marks.add(line, moments.index(moment), figures[metric.name])
            if len(marks.marks) > 1:
                scale = padded_scale(positions, ticks)
                geometry = Geometry("lines", scale, marks.y_scale(metric), tuple(marks.marks))
                days = [moments[index][0] for index in ticks]
                plots.append(Plot(metric, None, days, lines, geometry, marks.figures))
        return plots

    def _versions(self, current: Series) -> dict[tuple[date, int], dict[str, RowFigure]]:
        """A row's overall figures by day and turn within that day, then by metric."""
        history = PublishedRow(self.results, current).history
        setups = [(earlier.series, earlier.figures) for earlier in history]
        setups.append((current, [f for f in self.edition.figures if f.series == current.key]))
        turns: Counter[date] = Counter()
        versions = {}
        for series, figures in setups:
            turns[series.measured_on] += 1
            overall = [figure for figure in figures if figure.case is None]
            by_metric = {f.metric: RowFigure(self.results, series, f) for f in overall}
            versions[series.measured_on, turns[series.measured_on]] = by_metric
        return versions

    @cached_property
    def traces(self) -> list[Plot]:
        """Each sensor's readings during the runs, for each group of rows."""
        together: dict[tuple[str | None, str], list[Trace]] = {}
        for trace in self.edition.traces:
            if trace.points:
                group = self.results.series[trace.series].group
                together.setdefault((group, trace.quantity), []).append(trace)
        plots = []
        for (group, _), traces in together.items():
            for start in range(0, len(traces), MAX_LINES):
                plots.append(self._trace(traces[start : start + MAX_LINES], group))
        return plots

    def _trace(self, traces: list[Trace], group: str | None) -> Plot:
        marks, lines = [], []
        for line, trace in enumerate(traces):
            marks += [Mark(line, seconds, value) for seconds, value in trace.points]
            series = self.results.series[trace.series]
            lines.append(Line(series.label, series.label, series))
        x_scale = round_scale(0, max(mark.x for mark in marks))
        y_scale = round_scale(0, max(mark.y or 0 for mark in marks))
        geometry = Geometry("trace", x_scale, y_scale, tuple(marks))
        metric = _traced_metric(traces[0].quantity)
        return Plot(metric, None, x_scale.ticks, lines, geometry, group=group, traces=traces)


def _traced_metric(quantity: str) -> PublicMetric:
    from bench.catalog.metrics import TRACED_METRICS  # Slow to import, and seldom needed.

    described = TRACED_METRICS[quantity]
    label = PublicText(**described.label.model_dump()) if described.label else None
    return PublicMetric(name=quantity, unit=described.unit, interval="none", label=label)
