"""A page as a whole: its note, what the note places, its scorecard, and newer results."""

import re
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup

from bench.edition import Block
from bench.site.addresses import Links
from bench.site.pages.context import LanguageContext
from bench.site.pages.panels import Panel, PanelMaker
from bench.site.pages.report import Notice, Report
from bench.site.results.result_set import Measure
from bench.site.tables.overviews import OverviewTables
from bench.site.text.notes import render_note
from bench.site.text.titles import PageText


class PlacedFinding(NamedTuple):
    """A finding that the owner's text puts in a paragraph of its own."""

    sentence: str


class Article:
    def __init__(
        self, context: LanguageContext, text: PageText, links: Links, placeholder: re.Pattern[str]
    ) -> None:
        self.context = context
        self.text = text
        self.page = text.page
        self.links = links
        self.placeholder = placeholder
        self.reports = [Report(context, results, links) for results in self.page.sections]

    def note(self) -> list[Markup | Panel | PlacedFinding]:
        """The owner's text as HTML, and the panels that it places."""
        if self.text.note is None:
            return []
        language = self.context.wording.language
        parts = render_note(self.text.note, self.page, language, self.links, self.placeholder)
        placed: list[Markup | Panel | PlacedFinding] = []
        for part in parts:
            if not isinstance(part, Block):
                placed.append(part)
                continue
            for item in self._block(part):
                if isinstance(item, Panel):  # The page has it again further down, under its anchor.
                    item = item._replace(anchor=f"placed-{len(placed)}", folded=False)
                placed.append(item)
        return placed

    def notices(self) -> list[Notice]:
        """Those of all the sections, each once, after the names of the suites that it holds for."""
        suites: dict[Notice, list[str]] = {}
        for report in self.reports:
            for notice in report.notices():
                suites.setdefault(notice, []).append(report.wording.suite(report.edition))
        notices = []
        for notice, names in suites.items():
            if len(names) < len(self.reports):
                notice = notice._replace(text=f"{', '.join(dict.fromkeys(names))}: {notice.text}")
            notices.append(notice)
        return notices

    def commands(self) -> list[str]:
        return [*dict.fromkeys(series.command for series in self.text.rows if series.command)]

    def is_placed(self, kind: str) -> bool:
        note = self.text.note
        return note is not None and any(block.kind == kind for block in note.blocks)

    @cached_property
    def scorecard(self) -> Panel | None:
        if self.page.edition.scorecard is None:
            return None
        tables = OverviewTables(self.context.wording, self.links)
        table = tables.scorecard(self.page, self.page.edition.scorecard)
        return Panel("scorecard", table.title, table)

    def tradeoffs(self) -> list[Panel]:
        """Quality against time, for the first suite that has it."""
        for report in self.reports:
            for panel in report.panels.tradeoffs:
                return [self._named(report, panel)._replace(anchor="tradeoff")]
        return []

    def newer(self) -> list[PageText]:
        if self.page.edition.dated is None:
            return []
        return [
            self.context.texts[page.name] for page in self.context.catalogue.newer_than(self.page)
        ]

    def quoted_pages(self) -> list[PageText]:
        """The other pages that the text takes figures from."""
        names = dict.fromkeys(excerpt.page for excerpt in self.page.edition.excerpts)
        return [self.context.texts[name] for name in names if name in self.context.texts]

    def _block(self, block: Block) -> list[Panel | PlacedFinding]:
        if block.kind == "scorecard":
            return [self.scorecard] if self.scorecard else []
        named = [report for report in self.reports if report.edition.section == block.section]
        report = (named or self.reports)[0]
        if block.kind == "finding":
            findings = [f for f in report.edition.findings if f.metric == block.metric]
            if not findings:
                return [PlacedFinding(report.findings.headline())]
            return [PlacedFinding(report.findings.sentence(finding)) for finding in findings]
        return [self._named(report, panel) for panel in _panels(report.panels, block)]

    def _named(self, report: Report, panel: Panel) -> Panel:
        """Away from its section, a panel has to say which suite and model it is about."""
        parts = [panel.title, panel.group]
        if len(self.reports) > 1:
            parts.insert(0, report.wording.suite(report.edition))
        return panel._replace(title=" · ".join(filter(None, parts)))


def _panels(maker: PanelMaker, block: Block) -> list[Panel]:
    """The panels that a block asks for. Where the page has no such chart, it gets the table."""
    metric = block.metric
    if not metric and maker.results.key_measures:
        metric = maker.results.key_measures[0].metric.name

    def of_metric(panels: list[Panel]) -> list[Panel]:
        return [panel for panel in panels if panel.metric == metric]

    panels: list[Panel] = []
    if block.kind == "ratios":
        chart = None if block.metric else maker.ratio_chart()
        tables = maker.ratios.tables(block.metric)
        panels = [chart] if chart else [maker.of_table("ratios", table) for table in tables]
    elif block.kind == "tradeoff":
        panels = (of_metric(maker.tradeoffs) or maker.tradeoffs)[:1]
    elif block.kind == "grid":
        panels = of_metric(maker.sweeps)
    elif block.kind == "chart":
        along = [panel._replace(table=None) for panel in of_metric(maker.along_axes) if panel.chart]
        panels = of_metric(maker.sweeps) or along or _bars(maker, metric)
    return panels or _tables(maker, block.metric)


def _bars(maker: PanelMaker, name: str) -> list[Panel]:
    results = maker.results
    measures = [measure for measure in results.key_measures if measure.metric.name == name]
    if not measures and name in results.metrics and results.cases_of[name]:
        cases = [case for case in (None, *results.cases) if case in results.cases_of[name]]
        measures = [Measure(results.metrics[name], case) for case in cases[:1]]
    return [maker.bars("chart", [measure], results.ranked(measure)) for measure in measures]


def _tables(maker: PanelMaker, name: str) -> list[Panel]:
    """The key figures, or one metric over its cases."""
    results, tables = maker.results, maker.tables
    if not name:
        key = tables.key()
        return [maker.of_table("key", key)] if key else []
    along = [panel for panel in maker.along_axes if panel.metric == name]
    if along:
        return [panel._replace(chart=None) for panel in along]
    for part in results.by_case:
        if part.metric.name == name:
            return [maker.of_table("cases", tables.questions(part, {}))]
    measure = Measure(results.metrics[name])
    title = maker.wording.heading(measure.metric)
    return [
        maker.of_table("overall", tables.of_measures(title, results.ranked(measure), [measure]))
    ]
