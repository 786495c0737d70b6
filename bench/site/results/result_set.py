"""The results of one test or comparison, indexed for tables and charts."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

from bench.edition import (
    Change,
    Edition,
    Finding,
    Gap,
    PublicAxis,
    PublicCase,
    PublicFigure,
    PublicMetric,
    Series,
)

MAX_KEY_FIGURES = 4
GROUP_PREFIX = "group:"  # Starts the case of a figure over one kind of question.
PLACE_PREFIX = "place:"  # Starts the case of a figure over all the questions at one place.
DID_NOT_FIT = ("out_of_memory", "beyond_context")

FigureKey = tuple[str, str, str | None]  # Series, metric and case.


class Measure(NamedTuple):
    """A metric at one case, or over the whole run: what a column of figures shows."""

    metric: PublicMetric
    case: str | None = None


class RowFigure(NamedTuple):
    """A figure with the row and the results that it belongs to."""

    results: "ResultSet"
    series: Series
    figure: PublicFigure

    @property
    def metric(self) -> PublicMetric:
        return self.results.metrics[self.figure.metric]


@dataclass(frozen=True)
class Breakdown:
    """One metric of some rows over several cases, such as the speed at each prompt length."""

    metric: PublicMetric
    series: list[Series]
    cases: list[str]
    group: str | None = None
    axis: PublicAxis | None = None


class ResultSet:
    """`edition` holds the figures. `page` is that same edition, or the article that it is in."""

    def __init__(self, edition: Edition, page: Edition) -> None:
        self.edition = edition
        self.page = page
        self.series = {series.key: series for series in edition.series}
        self.metrics = {metric.name: metric for metric in edition.metrics}
        self.cases = {case.id: case for case in edition.cases}
        self.axes = {axis.name: axis for axis in edition.axes}

        self.figures: dict[FigureKey, PublicFigure] = {}
        self.cases_of: dict[str, set[str | None]] = defaultdict(set)  # By metric.
        for figure in edition.figures:
            self.figures[figure.series, figure.metric, figure.case] = figure
            self.cases_of[figure.metric].add(figure.case)

        self.gaps: dict[tuple[str, str | None], list[Gap]] = {}
        for gap in edition.gaps:
            self.gaps.setdefault((gap.series, gap.case), []).append(gap)

        # By figure and setup id, oldest first.
        self.changes: dict[tuple[FigureKey, str], list[Change]] = {}
        for correction in page.corrections:
            for change in correction.changes:
                key = (change.series, change.metric.name, change.case)
                self.changes.setdefault((key, change.setup_id), []).append(change)

        self.groups: dict[str | None, list[Series]] = {}
        for series in edition.series:
            self.groups.setdefault(series.group, []).append(series)

    def find(
        self, series: Series, metric: PublicMetric, case: str | None = None
    ) -> RowFigure | None:
        figure = self.figures.get((series.key, metric.name, case))
        return RowFigure(self, series, figure) if figure else None

    def subject_of(self, finding: Finding) -> RowFigure:
        """The figure of the row that a finding puts first."""
        figure = self.figures[finding.series, finding.metric, finding.case]
        return RowFigure(self, self.series[finding.series], figure)

    @cached_property
    def measured_on(self) -> date:
        return max((series.measured_on for series in self.edition.series), default=date.min)

    @property
    def is_timed(self) -> bool:
        """Whether the cases are prompts to time, rather than questions to answer."""
        return self.edition.suite_kind == "timed"

    @cached_property
    def lengths(self) -> list[PublicCase]:
        """The cases that are prompt lengths, shortest first."""
        lengths = [case for case in self.edition.cases if case.tokens is not None]
        return sorted(lengths, key=lambda case: case.tokens or 0)

    @cached_property
    def questions(self) -> list[PublicCase]:
        """The single questions or prompts, without the cases that pool several."""
        return [case for case in self.edition.cases if not case.id.startswith(PLACE_PREFIX)]

    @cached_property
    def overall(self) -> list[PublicMetric]:
        """The metrics that have a figure for the whole run."""
        return [metric for metric in self.edition.metrics if None in self.cases_of[metric.name]]

    @cached_property
    def key_measures(self) -> list[Measure]:
        """What the findings are about, then any count to beware of, then other overall figures."""
        chosen: dict[str, str | None] = {}
        for finding in self.edition.findings:
            chosen.setdefault(finding.metric, finding.case)
        warnings = [metric.name for metric in self.overall if metric.warning != "none"]
        if not self.is_timed:
            for metric in self.overall:
                chosen.setdefault(metric.name, None)
        names = [name for name in chosen if name not in warnings][:MAX_KEY_FIGURES]
        return [Measure(self.metrics[name], chosen.get(name)) for name in names + warnings]

    @cached_property
    def leaders(self) -> dict[FigureKey, bool]:
        """The figures that nothing is shown to beat. True for those that share the lead."""
        leaders = {}
        for finding in self.edition.findings:
            if finding.among_alike:
                continue
            if finding.key == "ahead":
                leaders[finding.series, finding.metric, finding.case] = False
            elif finding.key == "not_separated" and not self.has_too_few_samples(finding):
                for series in (finding.series, *finding.others):
                    leaders[series, finding.metric, finding.case] = True
        return leaders

    @cached_property
    def findings_by_model(self) -> list[Finding]:
        """Each model's leading finding, on a comparison that ranks several models. Else empty."""
        findings = self.edition.findings
        return self.findings_by_model_on(findings[0].metric) if findings else []

    def findings_by_model_on(self, metric: str) -> list[Finding]:
        """The same for any metric."""
        first: dict[str | None, Finding] = {}
        for finding in self.edition.findings:
            if finding.metric == metric and finding.others and finding.key != "spread":
                first.setdefault(self.series[finding.series].group, finding)
        return list(first.values()) if len(first) > 1 else []

    def has_too_few_samples(self, finding: Finding) -> bool:
        """Without an interval, the best figure ties with every other, however far behind."""
        return self.subject_of(finding).figure.low is None

    def ranked(self, measure: Measure) -> list[Series]:
        """The rows, best first within each group, and those with no figure last."""
        if self.edition.swept:
            return self.edition.series  # They are in the order of the swept value.
        sign = 1 if measure.metric.better == "lower" else -1

        def rank(series: Series) -> tuple[bool, float]:
            figure = self.figures.get((series.key, measure.metric.name, measure.case))
            return (True, 0) if figure is None else (False, sign * figure.value)

        ranked = []
        for group in self.groups.values():
            ranked += sorted(group, key=rank)
        return ranked

    @cached_property
    def along_axes(self) -> list[Breakdown]:
        """Each metric along each axis, for each group of rows."""
        lost = {case for _, case in self.gaps}
        breakdowns = []
        for axis in self.edition.axes:
            on_axis = [case for case in self.edition.cases if case.axis == axis.name]
            on_axis.sort(key=lambda case: case.place or 0)
            for metric in self.edition.metrics:
                measured = self.cases_of[metric.name]
                if not any(case.id in measured for case in on_axis):
                    continue
                cases = [case.id for case in on_axis if case.id in measured or case.id in lost]
                for group, rows in self.groups.items():
                    breakdowns.append(Breakdown(metric, rows, cases, group, axis))
        return breakdowns

    @cached_property
    def by_case(self) -> list[Breakdown]:
        """Each metric over the questions or prompts that lie on no axis."""
        return self._breakdowns([case.id for case in self.questions if case.axis is None])

    @cached_property
    def by_kind(self) -> list[Breakdown]:
        """Each metric over the kinds of question."""
        cases = dict.fromkeys(figure.case or "" for figure in self.edition.figures)
        return self._breakdowns([case for case in cases if case.startswith(GROUP_PREFIX)])

    def _breakdowns(self, cases: list[str]) -> list[Breakdown]:
        # A case with no figure at all is shown once, under the first metric, to say why.
        never_measured = {case for _, case in self.gaps}.difference(*self.cases_of.values())
        breakdowns = []
        for metric in self.edition.metrics:
            measured = self.cases_of[metric.name]
            if measured.isdisjoint(cases):
                continue
            shown = [case for case in cases if case in measured or case in never_measured]
            breakdowns.append(Breakdown(metric, self.edition.series, shown))
            never_measured = set()
        return breakdowns

    def lead(self, series: Series, earlier: list[PublicFigure] | None = None) -> RowFigure | None:
        """The one figure that stands for a row, or for the `earlier` figures of that row."""
        figures = self.figures
        if earlier is not None:
            figures = {(series.key, figure.metric, figure.case): figure for figure in earlier}
        for finding in self.edition.findings[:1]:
            if (series.key, finding.metric, finding.case) in figures:
                return RowFigure(self, series, figures[series.key, finding.metric, finding.case])
        for metric in self.metrics:
            for case in (None, *self.cases):
                if (series.key, metric, case) in figures:
                    return RowFigure(self, series, figures[series.key, metric, case])
        return None

    def points(self, series: Series, metric: PublicMetric) -> tuple[float, int] | None:
        """The points won and the answers given: the 19 and the 20 of a score of 19/20."""
        won, given = 0.0, 0
        for case in self.questions:
            figure = self.figures.get((series.key, metric.name, case.id))
            if figure is None:
                continue
            if not figure.n:
                return None
            won += figure.value * figure.n
            given += figure.n
        return (won, given) if given else None

    def first_misfit(self, series: Series) -> Gap | None:
        """The shortest prompt that a row could not run for want of memory or context."""
        for case in self.lengths:
            for gap in self.gaps.get((series.key, case.id), ()):
                if gap.status in DID_NOT_FIT:
                    return gap
        return None

    def longest_on_gpu(self, series: Series) -> PublicCase | None:
        """The longest prompt that ran with the whole model on the GPU."""
        if not series.setup.hardware.cards:
            return None
        for case in reversed(self.lengths):
            for metric in self.metrics:
                figure = self.figures.get((series.key, metric, case.id))
                if figure and figure.gpu_share == 1:
                    return case
        return None


def is_rate(metric: PublicMetric) -> bool:
    """Whether more of it can be called "faster"."""
    return metric.topic == "speed" and metric.better == "higher" and metric.unit.endswith("/s")


def is_score(metric: PublicMetric) -> bool:
    """Whether it is a share of points over questions, which can be written as 19/20."""
    return metric.interval == "wilson" and metric.format == "percent"
