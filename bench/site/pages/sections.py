"""The sections that give a test's or a comparison's figures in full."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from bench.edition import PublicMetric, Series
from bench.site.pages.panels import Panel, PanelMaker
from bench.site.results.result_set import Measure
from bench.site.results.rows import full_label
from bench.site.tables.table import Table

_MANY_ROWS = 8  # With more, less is unfolded.
_MODELS_UNFOLDED = 2
_PROMPTS_AS_COLUMNS = 8


class ModelPanels(NamedTuple):
    """One model's panels, on a comparison of several."""

    name: str
    anchor: str
    tag: str
    panels: list[Panel]
    folded: bool


class Section(NamedTuple):
    anchor: str
    title: str
    panels: Sequence[Panel] = ()
    models: Sequence[ModelPanels] = ()
    remark: str = ""


class SectionMaker:
    def __init__(self, panels: PanelMaker, question_links: Mapping[str, str]) -> None:
        self.panels = panels
        self.wording = panels.wording
        self.say = panels.say
        self.results = panels.results
        self.edition = panels.edition
        self.tables = panels.tables
        self.details = panels.details
        self.anchor = panels.anchor
        self._question_links = question_links
        self._is_long = len(self.edition.series) > _MANY_ROWS

    def sections(self) -> list[Section]:
        sections = [
            Section(
                self.anchor("versions"),
                self.say("From version to version"),
                self.panels.over_time(),
            ),
            self._along_axes(),
            self._ratios(),
            self._fit(),
            self._by_kind(),
            self._by_case(),
            self._overall(),
            self._energy(),
            self._costs(),
            self._during_the_run(),
        ]
        return [one for one in sections if one.panels or one.models or one.remark]

    def _by_model(self, anchor: str, title: str, panels: list[Panel], jump: bool) -> Section:
        """On a comparison of several models, each model's panels stand under its name.

        With `jump`, these are where the links from the opening chart lead.
        """
        panels = sorted(panels, key=lambda panel: panel.folded)
        if len(self.results.groups) < 2:
            return Section(self.anchor(anchor), title, panels)
        models: list[ModelPanels] = []
        for group, rows in self.results.groups.items():
            own = [panel for panel in panels if panel.group == group]
            if own:
                place = self.panels.model_anchor(group) if jump else self.anchor(anchor, group)
                tag = self.tables.headings[rows[0].key].model
                folded = len(models) >= (_MODELS_UNFOLDED if jump else 1)
                models.append(ModelPanels(group or "", place, tag, own, folded))
        return Section(self.anchor(anchor), title, models=models)

    def _along_axes(self) -> Section:
        title = self.say("By prompt length")
        anchor = "by-length"
        if self.edition.axes and not self.results.lengths:
            axis = self.edition.axes[0]
            anchor = f"by-{axis.name}"
            title = self.say("By %(axis)s", axis=self.wording.axis(axis))
            title = title[0].replace("i", "İ").upper() + title[1:]  # In Turkish the axis is first.
        return self._by_model(anchor, title, self.panels.along_axes, jump=True)

    def _tables(self, name: str, tables: Iterable[Table], unfolded: int = 1) -> list[Panel]:
        """The first tables are open, and the others a tap away."""
        panels = []
        for number, table in enumerate(tables, start=1):
            panels.append(self.panels.of_table(f"{name}-{number}", table, folded=number > unfolded))
        return panels

    def _alone(self, anchor: str, table: Table | None) -> Section:
        """A section that is one table, and has that table's title. Without one, it is empty."""
        if table is None:
            return Section(anchor, "")
        return Section(self.anchor(anchor), table.title, [Panel("", "", table)])

    def _ratios(self) -> Section:
        panels = self._tables("ratios", self.panels.ratios.tables(), 0 if self._is_long else 2)
        return Section(self.anchor("ratios"), self.say("Ratios"), panels)

    def _fit(self) -> Section:
        return self._alone("fit", self.details.fit())

    def _costs(self) -> Section:
        return self._alone("cost", self.details.costs())

    def _by_kind(self) -> Section:
        panels = self._tables("by-kind", map(self.tables.across, self.results.by_kind))
        return Section(self.anchor("by-kind"), self.say("By kind of question"), panels)

    def _by_case(self) -> Section:
        is_timed, tables = self.results.is_timed, []
        for part in self.results.by_case:
            if is_timed and len(part.cases) <= _PROMPTS_AS_COLUMNS:
                tables.append(self.tables.across(part))
            else:
                tables.append(self.tables.questions(part, self._question_links))
        is_minor = is_timed and self._is_long and bool(self.results.along_axes)
        is_summed_up = not is_timed and bool(self.results.along_axes)
        panels = self._tables("by-case", tables, 0 if is_minor or is_summed_up else 1)
        title = self.say("By prompt") if is_timed else self.say("By question")
        return Section(self.anchor("by-case"), title, panels)

    def _overall(self) -> Section:
        metrics = [metric for metric in self.results.overall if metric.topic != "energy"]
        panels = self._overall_panels("other-figures", self.say("Other figures"), metrics)
        # Links from earlier releases lead to #overall for power, where a page has any.
        anchor = "whole-run" if self._energy_metrics else "overall"
        return Section(self.anchor(anchor), self.say("Over the whole run"), panels)

    @cached_property
    def _energy_metrics(self) -> list[PublicMetric]:
        return [metric for metric in self.results.overall if metric.topic == "energy"]

    def _energy(self) -> Section:
        """Rows without power figures are named in one line, and get no row of dashes."""
        metrics, say = self._energy_metrics, self.say
        panels = self._overall_panels("power-figures", say("Power figures"), metrics)
        remark = ""
        if metrics:
            # The row with the most power figures shows what a full set is.
            full = max(self._figure_count(series, metrics) for series in self.edition.series)
            ran = {figure.series for figure in self.edition.figures}
            lacking = []
            for series in self.edition.series:
                if series.key in ran and self._figure_count(series, metrics) < full / 2:
                    lacking.append(full_label(series))
            if lacking:
                who = self.wording.language.listing(lacking)
                remark = say("Power under load was not measured for %(who)s.", who=who)
        elif self.edition.traces and self.results.lengths:
            remark = say(
                "The stretch that measures power was skipped, so there is no figure for energy. "
                "The readings below were taken while the prompts were timed."
            )
        return Section(
            self.anchor("overall" if metrics else "power"),
            say("Power and energy"),
            panels,
            remark=remark,
        )

    def _figure_count(self, series: Series, metrics: Iterable[PublicMetric]) -> int:
        return sum(self.results.find(series, metric) is not None for metric in metrics)

    def _overall_panels(self, name: str, title: str, metrics: list[PublicMetric]) -> list[Panel]:
        """Bars for the metrics that ask for them, then a table of all that are no key figures."""
        opening = self.panels.key_bars_measures
        panels: list[Panel] = []
        for metric in metrics:
            if metric.chart == "bars" and Measure(metric) not in opening:
                panels += filter(None, [self.panels.overall_bars(metric)])
        rest = [metric for metric in metrics if Measure(metric) not in self.results.key_measures]
        rows = [series for series in self.edition.series if self._figure_count(series, rest)]
        if rows:
            table = self.tables.of_measures(title, rows, [Measure(metric) for metric in rest])
            if panels:
                panels.append(self.panels.of_table(name, table, folded=self._is_long))
            else:
                panels.append(Panel("", "", table))
        return panels

    def _during_the_run(self) -> Section:
        panels = self.panels.traces()
        if self._is_long and len(self.results.groups) == 1:
            panels = [panel._replace(folded=index > 0) for index, panel in enumerate(panels)]
        section = self._by_model("over-time", self.say("During the run"), panels, jump=False)
        throttling = self.details.throttling()
        if throttling is None:
            return section
        panel = self.panels.of_table("throttling", throttling, folded=self._is_long)
        return section._replace(panels=[*section.panels, panel])
