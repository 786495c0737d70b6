"""A panel is a chart, a table or both, under a heading. These make one result set's panels."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from bench.edition import PublicMetric, Series
from bench.site.addresses import slug
from bench.site.charts.bars import (
    MAX_COLUMNS,
    BarChart,
    BarSource,
    figure_bars,
    question_bars,
)
from bench.site.charts.captions import DrawnChart, captioned
from bench.site.charts.plots import Plot, Plots
from bench.site.charts.ratio_bars import ratio_bars
from bench.site.pages.context import LanguageContext
from bench.site.results.catalogue import PublishedRow
from bench.site.results.result_set import Measure, ResultSet
from bench.site.tables.details import DetailTables
from bench.site.tables.figures import FigureTables
from bench.site.tables.ratios import RatioTables
from bench.site.tables.table import Table
from bench.site.text.wording import within_a_sentence

_QUESTIONS_AS_BARS = 20


class Panel(NamedTuple):
    anchor: str
    title: str
    table: Table | None = None
    chart: DrawnChart | None = None
    bars: BarChart | None = None
    aside: str = ""  # Beside the title, such as "higher is better".
    remark: str = ""  # Under the title.
    source: str = ""  # The setup and date, under the chart.
    folded: bool = False
    metric: str = ""  # By which a note picks the panel.
    group: str | None = None


class PanelMaker:
    def __init__(self, context: LanguageContext, results: ResultSet) -> None:
        self.context = context
        self.wording = context.wording
        self.say = context.wording.say
        self.results = results
        self.edition = results.edition
        self.plots = Plots(results)
        self.colours = context.catalogue.colours_of(row.label for row in self.edition.series)
        self.tables = FigureTables(self.wording, results, self.colours)
        self.details = DetailTables(self.tables)
        self.ratios = RatioTables(self.tables)
        self._sources: dict[str | None, str] = {}

    def anchor(self, *parts: str | None) -> str:
        """The same in every language. An article's sections each have their own."""
        return "-".join(slug(part) for part in (self.edition.section, *parts) if part)

    def model_anchor(self, group: str | None) -> str:
        return self.anchor("model", group)

    def _source(self, group: str | None = None) -> str:
        if group not in self._sources:
            rows = self.results.groups[group] if group else self.edition.series
            self._sources[group] = self.wording.provenance(rows)
        return self._sources[group]

    def of_table(self, name: str, table: Table, *, folded: bool = False) -> Panel:
        return Panel(self.anchor(name), table.title, table, folded=folded)

    def _of_plot(self, anchor: str, plot: Plot, table: Table | None) -> Panel:
        colours = self.colours
        if any(line.colour_of not in colours for line in plot.lines):
            colours = self.context.catalogue.colours_of(line.colour_of for line in plot.lines)
        drawing = self.context.charts.svg(plot.geometry)
        return Panel(
            anchor,
            self.wording.heading(plot.metric),
            table,
            chart=captioned(self.wording, self.results, plot, drawing, colours),
            aside=self.wording.direction(plot.metric),
            source=self._source(plot.group),
            metric=plot.metric.name,
            group=plot.group,
        )

    def bars(self, name: str, measures: Sequence[Measure], rows: Sequence[Series]) -> Panel:
        sources = []
        for series in rows:
            published = [PublishedRow(self.results, series)] * len(measures)
            sources.append(BarSource(self.tables.headings[series.key], published))
        lengths = [case.id for case in self.results.lengths]
        bars = figure_bars(self.wording, sources, measures, lengths)
        names = [self.wording.metric(metric) for metric, _ in measures]
        title = self.wording.language.listing([names[0], *map(within_a_sentence, names[1:])])
        metric = measures[0].metric.name
        return Panel(self.anchor(name), title, bars=bars, source=self._source(), metric=metric)

    def opening(self) -> list[Panel]:
        """The charts that a page opens with: what answers its question at a glance."""
        if self.sweeps:
            return self.sweeps[:MAX_COLUMNS]
        panels = [panel for panel in [self.ratio_chart()] if panel]
        if not panels or len(self.results.groups) == 1:
            panels += filter(None, [self.key_bars()])
        return panels + self.tradeoffs

    @cached_property
    def key_bars_measures(self) -> list[Measure]:
        """The leading key figure, and the next one if that is a headline too."""
        if len(self.edition.series) < 2:
            return []
        measures = [m for m in self.results.key_measures if m.metric.warning == "none"]
        headlines = [measure for measure in measures[1:] if measure.metric.headline]
        return (measures[:1] + headlines)[:MAX_COLUMNS]

    def key_bars(self) -> Panel | None:
        measures = self.key_bars_measures
        if not measures:
            return None
        return self.bars("key-chart", measures, self.results.ranked(measures[0]))

    def ratio_chart(self) -> Panel | None:
        links = {}
        if len(self.results.groups) > 1 and self.results.along_axes:
            links = {group or "": f"#{self.model_anchor(group)}" for group in self.results.groups}
        ratios = self.ratios.shown
        bars = ratio_bars(self.wording, self.results, ratios, self.colours, links)
        if bars is None:
            return None
        sides = {self.results.series[ratio.series].label for ratio in ratios}
        baseline = self.results.series[ratios[0].baseline].label
        if len(sides) == 1:
            title = self.say("%(first)s relative to %(second)s", first=sides.pop(), second=baseline)
        else:
            title = self.say("Relative to %(name)s", name=baseline)
        remark = self.say("1.00× is level.")
        for axis in self.edition.axes:
            remark += " " + self.say("Before each bar: %(axis)s.", axis=self.wording.axis(axis))
        anchor = self.anchor("ratio-chart")
        return Panel(anchor, title, bars=bars, remark=remark, source=self._source())

    @cached_property
    def sweeps(self) -> list[Panel]:
        """A chart along one swept setting, or a grid of two, for each key figure."""
        panels = []
        for plot in self.plots.sweeps:
            panel = self._of_plot(self.anchor("sweep", plot.metric.name), plot, None)
            panels.append(panel._replace(remark=self.wording.case(self.results, plot.case)))
        if len(self.edition.swept) < 2:
            return panels
        for measure in self.results.key_measures:
            for group in self.results.groups:
                table = self.tables.sweep_grid(measure, group)
                remark = filter(None, [group, self.wording.case(self.results, measure.case)])
                panel = Panel(
                    self.anchor("grid", measure.metric.name, group),
                    table.title,
                    table,
                    aside=self.wording.direction(measure.metric),
                    remark=" · ".join(remark),
                    metric=measure.metric.name,
                )
                panels.append(panel)
        return panels

    @cached_property
    def tradeoffs(self) -> list[Panel]:
        panels = []
        for plot in self.plots.tradeoffs:
            other = plot.along
            assert isinstance(other, PublicMetric)
            title = self.say(
                "%(first)s against %(second)s",
                first=self.wording.metric(plot.metric),
                second=within_a_sentence(self.wording.metric(other)),
            )
            table, remark = None, ""
            if plot.geometry.form == "points":
                rows = [line.series for line in plot.lines]
                measures = [Measure(plot.metric), Measure(other)]
                table = self.tables.of_measures(title, rows, measures, ranked=False)
                table = table._replace(look="figures compact")
            else:
                name = self.wording.axis(self.edition.axes[0])
                remark = self.say("Beside each point: %(axis)s.", axis=name)
            panel = self._of_plot(self.anchor(plot.metric.name, "against", other.name), plot, table)
            panels.append(panel._replace(title=title, remark=remark, aside=""))
        return panels

    @cached_property
    def along_axes(self) -> list[Panel]:
        """Each metric along each axis. One with no chart is folded, unless it leads the page."""
        panels = []
        for index, part in enumerate(self.results.along_axes):
            assert part.axis is not None
            anchor = self.anchor(part.metric.name, "by", part.axis.name, part.group)
            table = self.tables.across(part)
            if index in self.plots.along_axes:
                panel = self._of_plot(anchor, self.plots.along_axes[index], table)
                panels.append(panel._replace(folded=part.metric.topic == "memory"))
            else:
                folded = not part.metric.headline
                name, group = part.metric.name, part.group
                panels.append(
                    Panel(anchor, table.title, table, folded=folded, metric=name, group=group)
                )
        return panels

    def overall_bars(self, metric: PublicMetric) -> Panel | None:
        """Bars for a figure of the whole run. Rows that lack it are left out."""
        ranked = self.results.ranked(Measure(metric))
        rows = [series for series in ranked if self.results.find(series, metric)]
        name, about = f"chart-{metric.name}", self.wording.about(metric)
        if len(rows) > 1:
            return self.bars(name, [Measure(metric)], rows)._replace(remark=about)

        # One bar would show nothing, so a row on its own is charted by question.
        measured = self.results.cases_of[metric.name]
        cases = [case.id for case in self.results.questions if case.id in measured]
        if not rows or not 1 < len(cases) <= _QUESTIONS_AS_BARS:
            return None
        look = f"colour-{self.colours[rows[0].label]}"
        bars = question_bars(self.wording, PublishedRow(self.results, rows[0]), metric, cases, look)
        title = f"{self.wording.metric(metric)} · {rows[0].label}"
        return Panel(self.anchor(name), title, bars=bars, remark=about, source=self._source())

    def over_time(self) -> list[Panel]:
        panels = []
        for plot in self.plots.over_time:
            table = self.details.versions(plot.metric, [figures[0] for figures in plot.figures])
            panel = self._of_plot(self.anchor(plot.metric.name, "over-time"), plot, table)
            panels.append(panel._replace(folded=not plot.metric.headline))
        return panels

    def traces(self) -> list[Panel]:
        panels = []
        for number, plot in enumerate(self.plots.traces, start=1):
            table = self.details.readings(plot.metric, plot.traces)
            panels.append(self._of_plot(self.anchor(f"readings-{number}"), plot, table))
        return panels
