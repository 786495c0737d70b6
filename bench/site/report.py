"""What the template of a test or comparison page is given, section by section."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from markupsafe import Markup

from bench.edition import Answer, Finding, Series
from bench.site import figure, labels, setup
from bench.site.addresses import Links
from bench.site.cells import Table
from bench.site.charts.store import ChartStore
from bench.site.plots import MAX_LINES, Plot, plots_of
from bench.site.tables import MAX_QUESTIONS, Tables
from bench.site.wording import Wording

_PROMPTS_AS_COLUMNS = 8


@dataclass(frozen=True)
class Panel:
    """A table, with its chart where it has one."""

    table: Table
    chart: Markup | None = None
    group: str | None = None
    direction: str = ""


def _by_model(panels: Iterable[Panel]) -> dict[str | None, list[Panel]]:
    """Those with a chart first."""
    models: dict[str | None, list[Panel]] = {}
    for panel in panels:
        models.setdefault(panel.group, []).append(panel)
    return {model: sorted(its, key=lambda one: not one.chart) for model, its in models.items()}


class Report:
    max_listed = MAX_QUESTIONS

    def __init__(
        self, wording: Wording, charts: ChartStore, colours: Mapping[str, int], links: Links
    ) -> None:
        self.wording = wording
        self.sheet = wording.sheet
        self.edition = wording.edition
        self.language = wording.language
        self.tables = Tables(wording, colours)
        self.is_long = len(self.edition.series) > MAX_LINES
        self._plots = plots_of(self.sheet)
        self._charts = charts
        self._colours = colours
        self._links = links

    def _panel(self, table: Table, plot: Plot | None, group: str | None) -> Panel:
        if plot is None:
            return Panel(table, group=group)
        chart = figure.chart(plot, self._charts.svg(plot), self.wording, self._colours)
        return Panel(table, chart, group, labels.direction(self.language, plot.metric))

    def _beside(self, plots: Iterable[Plot]) -> list[Panel]:
        return [self._panel(self.tables.beside(plot), plot, plot.group) for plot in plots]

    @cached_property
    def by_length(self) -> dict[str | None, list[Panel]]:
        return _by_model(
            self._panel(self.tables.across(part), plot, part.group)
            for part, plot in self._plots.by_length
        )

    def key(self) -> Panel | None:
        table = self.tables.key()
        return self._panel(table, self._plots.leading, None) if table else None

    def others(self) -> Table | None:
        return self.tables.others(self._plots.overall)

    def overall(self) -> list[Panel]:
        return self._beside(self._plots.overall)

    def traces(self) -> dict[str | None, list[Panel]]:
        return _by_model(self._beside(self._plots.traces))

    def by_case(self) -> list[Table]:
        return [
            self.tables.across(part)
            if self.sheet.is_speed and len(part.cases) <= _PROMPTS_AS_COLUMNS
            else self.tables.questions(part)
            for part in self.sheet.by_case
        ]

    def by_kind(self) -> list[Table]:
        return [self.tables.across(part) for part in self.sheet.by_kind]

    def more_findings(self) -> list[str]:
        """One for each metric and group, but for one that opens the page."""
        first: dict[tuple[str, str | None], Finding] = {}
        for finding in self.edition.findings:
            first.setdefault((finding.metric, self.sheet.series[finding.series].group), finding)
        told = 0 if self.sheet.across_models else 1
        return [self.wording.finding(finding) for finding in list(first.values())[told:]]

    @property
    def has_intervals(self) -> bool:
        return any(figure.low is not None for figure in self.edition.figures)

    @property
    def has_power(self) -> bool:
        return any(metric.interval == "range" for metric in self.sheet.overall)

    def question_weight(self) -> str:
        """How many percentage points one question is worth; empty on an unscored page."""
        scores = (self.sheet.figures.get((key, "score", None)) for key in self.sheet.series)
        counts = [score.n for score in scores if score and score.n]
        return (
            self.language.short(100 / min(counts), 2 if min(counts) > 99 else 1) if counts else ""
        )

    @cached_property
    def overruled(self) -> list[Answer]:
        return [answer for answer in self._reviewed() if answer.score != answer.scorer_score]

    @cached_property
    def upheld(self) -> list[Answer]:
        """Real errors. A pass that was read and left alone is none."""
        return [
            answer
            for answer in self._reviewed()
            if answer.score == answer.scorer_score and (answer.score or 0) < 1
        ]

    def _reviewed(self) -> Iterator[Answer]:
        return (answer for answer in self.edition.answers if answer.reviewer)

    def setups(self) -> tuple[list[setup.Fact], list[tuple[Series, list[setup.Fact]]]]:
        shared, own = setup.shared_and_own(self.edition.series, self.language, self._links)
        if self.edition.held_equal:  # That table, just above, has the long ones.
            said = {self.language.say("Suite hash"), self.language.say("Settings")}
            shared = [fact for fact in shared if fact.name not in said]
        return shared, own

    def commands(self) -> list[str]:
        return [*dict.fromkeys(series.command for series in self.edition.series if series.command)]

    def facts(self, series: Series) -> list[setup.Fact]:
        return list(setup.facts_of(series, self.language, self._links))
