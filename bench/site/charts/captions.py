"""Gives a stored drawing its words and colours, in one language."""

from collections.abc import Mapping
from datetime import date
from html import escape
from typing import NamedTuple

from markupsafe import Markup

from bench.edition import Axis, Metric
from bench.site.charts.legend import DASHES, SHAPES
from bench.site.charts.plots import Line, Plot
from bench.site.results.result_set import ResultSet
from bench.site.results.rows import card_tag, model_tag
from bench.site.text import labels
from bench.site.text.numbers import symbol
from bench.site.text.wording import Wording


class LegendEntry(NamedTuple):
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
    slots = _Slots(wording, results, plot, colours)
    parts = drawing.split("@@")  # Every second part is a slot.
    filled = {slot: slots.fill(slot) for slot in set(parts[1::2])}
    parts[1::2] = [filled[slot] for slot in parts[1::2]]

    legend = []
    for index, line in enumerate(plot.lines):
        is_trace = plot.geometry.form == "trace"
        entry = LegendEntry(
            label=line.label,
            colour=colours[line.colour_of],
            shape="" if is_trace else list(SHAPES.values())[index % len(SHAPES)],
            dashes=" ".join(map(str, DASHES[index % len(DASHES)])),
            remark=_why_it_breaks(wording, results, plot, line),
            model=model_tag(line.series),
            card=card_tag(line.series),
        )
        legend.append(entry)
    return DrawnChart(Markup("".join(parts)), legend, plot.geometry.form)


def _why_it_breaks(wording: Wording, results: ResultSet, plot: Plot, line: Line) -> str:
    """Such as "out of memory at 31,000", for each reason that a line lacks a point."""
    missing = []  # A row, a case, and what that place is called on the chart.
    if isinstance(plot.along, Axis):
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


class _Slots:
    """Each kind of slot in a drawing is filled by the method of that name."""

    def __init__(
        self, wording: Wording, results: ResultSet, plot: Plot, colours: Mapping[str, int]
    ) -> None:
        self.wording = wording
        self.language = wording.language
        self.results = results
        self.plot = plot
        self.colours = colours

    def fill(self, slot: str) -> str:
        kind, _, number = slot.partition(":")
        return escape(getattr(self, kind)(int(number)))

    def colour(self, line: int) -> str:
        return f"var(--bench-{self.colours[self.plot.lines[line].colour_of]})"

    def x_tick(self, index: int) -> str:
        tick = self.plot.ticks[index]
        if isinstance(tick, date):
            return self.language.day(tick)
        if isinstance(tick, str):
            return tick
        if isinstance(self.plot.along, Metric):
            return self.language.tick(tick, self.plot.along)
        return self.language.short(tick)

    def y_tick(self, index: int) -> str:
        return self.language.tick(self.plot.geometry.y.ticks[index], self.plot.metric)

    def x_title(self, _: int) -> str:
        along, say = self.plot.along, self.wording.say
        if isinstance(along, Axis):
            name = along.label.say(self.wording.code)
            return say("%(axis)s, log scale", axis=name) if along.scale == "log" else name
        if isinstance(along, Metric):
            return self._with_direction(along)
        if along:
            return self.wording.setup_part(along)
        return say("Seconds into the run") if self.plot.traces else say("Versions, by date")

    def y_title(self, _: int) -> str:
        if isinstance(self.plot.along, Metric):
            return self._with_direction(self.plot.metric)
        return symbol(self.plot.metric)  # The chart's heading names the metric.

    def _with_direction(self, metric: Metric) -> str:
        heading, direction = self.wording.heading(metric), self.wording.direction(metric)
        return f"{heading}, {direction}" if direction else heading

    def label(self, mark: int) -> str:
        case = self.plot.figures[mark][0].figure.case
        if case:
            return self.wording.place(self.results, case)
        return self.plot.lines[self.plot.geometry.marks[mark].line].label

    def tip(self, index: int) -> str:
        if self.plot.traces:
            return self.plot.lines[index].label
        found, *against = self.plot.figures[index]
        where = [self.plot.lines[self.plot.geometry.marks[index].line].label]
        if self.plot.along is None:
            where.append(self.language.day(found.series.measured_on))
        elif isinstance(self.plot.along, str):
            where.append(found.series.label)
        elif found.figure.case:
            where.append(self.wording.case(self.results, found.figure.case))
        tip = f"{', '.join(where)}: {self.wording.in_full(found)}"
        for other in against:
            tip += f"; {self.wording.metric(other.metric)}: {self.wording.amount(other)}"
        return tip

    def summary(self, _: int) -> str:
        return self.wording.say(
            "Chart: %(what)s, for %(who)s. The table beside it has the numbers.",
            what=self.wording.heading(self.plot.metric),
            who=self.language.listing([line.label for line in self.plot.lines]),
        )
