"""An edition, indexed for drawing and laid out in sections. Nothing here depends on language."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import chain

from bench.edition import Case, Change, Edition, Figure, Finding, Gap, Metric, Series

MAX_KEY_FIGURES = 4
KIND = "group:"  # Starts the case of a figure over one kind of question.
Cell = tuple[str, str, str | None]  # Series, metric and case.


@dataclass(frozen=True)
class Slice:
    """One metric of some series, over some cases: what a chart and the table beside it show."""

    metric: Metric
    series: list[Series]
    cases: list[str | None]
    group: str | None = None


class Sheet:
    def __init__(self, edition: Edition) -> None:
        self.edition = edition
        self.series = {series.key: series for series in edition.series}
        self.metrics = {metric.name: metric for metric in edition.metrics}
        self.cases = {case.id: case for case in edition.cases}
        self.figures: dict[Cell, Figure] = {
            (figure.series, figure.metric, figure.case): figure for figure in edition.figures
        }
        self.cases_of: dict[str, set[str | None]] = defaultdict(set)
        for _, metric, case in self.figures:
            self.cases_of[metric].add(case)
        self.gaps: dict[tuple[str, str | None], list[Gap]] = defaultdict(list)
        for gap in edition.gaps:
            self.gaps[gap.series, gap.case].append(gap)
        self.changes: dict[tuple[Cell, str], list[Change]] = defaultdict(list)
        for correction in sorted(edition.corrections, key=lambda correction: correction.at):
            for change in correction.changes:
                cell = (change.series, change.metric.name, change.case)
                self.changes[cell, change.setup_id].append(change)
        self.groups: dict[str | None, list[Series]] = defaultdict(list)
        for series in edition.series:
            self.groups[series.group].append(series)

    @cached_property
    def measured_on(self) -> date:
        return max((series.measured_on for series in self.edition.series), default=date.min)

    @cached_property
    def lengths(self) -> list[Case]:
        lengths = [case for case in self.edition.cases if case.tokens is not None]
        return sorted(lengths, key=lambda case: case.tokens or 0)

    @cached_property
    def is_speed(self) -> bool:
        """Whether the cases are prompts to time, not questions to answer."""
        return self.edition.suite == "speed" or bool(self.lengths)

    @cached_property
    def leaders(self) -> dict[Cell, bool]:
        """The figures that nothing is shown to beat, and whether each shares that with others."""
        leaders = {}
        for finding in self.edition.findings:
            if finding.key == "ahead":
                leaders[finding.series, finding.metric, finding.case] = False
            elif finding.key == "not_separated" and not self.too_few(finding):
                for series in (finding.series, *finding.others):
                    leaders[series, finding.metric, finding.case] = True
        return leaders

    @cached_property
    def across_models(self) -> list[Finding]:
        """The leading finding of each model, on a comparison that ranks several."""
        findings = self.edition.findings
        ranked = {
            self.series[finding.series].group: finding
            for finding in reversed(findings)
            if finding.metric == findings[0].metric and finding.key in ("ahead", "not_separated")
        }
        return [*ranked.values()] if len(ranked) > 1 else []

    def too_few(self, finding: Finding) -> bool:
        """The best figure has no interval, so that it ties with everything, however far behind."""
        return self.figures[finding.series, finding.metric, finding.case].low is None

    def measured(self, metric: Metric, cases: list[str | None]) -> list[str | None]:
        """Those of `cases` that the metric was taken on, or was meant to be."""
        have = self.cases_of[metric.name]
        if have.isdisjoint(cases):
            return []
        lost = set() if metric.name == "load_s" else {case for _, case in self.gaps}
        return [case for case in cases if case in have or case in lost]

    @cached_property
    def by_length(self) -> list[Slice]:
        lengths: list[str | None] = [case.id for case in self.lengths]
        return [
            Slice(metric, series, cases, group)
            for metric in self.edition.metrics
            if (cases := self.measured(metric, lengths))
            for group, series in self.groups.items()
        ]

    @cached_property
    def by_case(self) -> list[Slice]:
        """Over the named prompts, or the questions."""
        named: list[str | None] = [case.id for case in self.edition.cases if case.tokens is None]
        return [
            Slice(metric, self.edition.series, cases)
            for metric in self.edition.metrics
            if (cases := self.measured(metric, named))
        ]

    @cached_property
    def by_kind(self) -> list[Slice]:
        kinds: list[str | None] = [
            *dict.fromkeys(f.case for f in self.edition.figures if (f.case or "").startswith(KIND))
        ]
        return [
            Slice(metric, self.edition.series, cases)
            for metric in self.edition.metrics
            if (cases := self.measured(metric, kinds))
        ]

    @cached_property
    def overall(self) -> list[Metric]:
        return [metric for metric in self.edition.metrics if None in self.cases_of[metric.name]]

    @cached_property
    def key_figures(self) -> list[tuple[Metric, str | None]]:
        """What the findings are about, each metric once, then the first of the others."""
        chosen: dict[str, str | None] = {}
        for finding in self.edition.findings:
            chosen.setdefault(finding.metric, finding.case)
        if not self.is_speed:
            for metric in self.overall:
                chosen.setdefault(metric.name, None)
                if metric.name == "wrong" and "hit_limit" in self.metrics:
                    chosen.setdefault("hit_limit", None)  # Neither right nor wrong.
        return [(self.metrics[name], case) for name, case in chosen.items()][:MAX_KEY_FIGURES]

    def ranked(self, metric: Metric, case: str | None) -> list[Series]:
        """Best first within each group; those with no figure last."""

        def rank(series: Series) -> tuple[bool, float]:
            figure = self.figures.get((series.key, metric.name, case))
            sign = 1 if metric.better == "lower" else -1
            return figure is None, sign * figure.value if figure else 0

        return [series for group in self.groups.values() for series in sorted(group, key=rank)]

    def lead(self, series: str, earlier: list[Figure] | None = None) -> Figure | None:
        """The one figure that stands for a row, or for an earlier setup of it."""
        figures = self.figures
        if earlier is not None:
            figures = {(series, figure.metric, figure.case): figure for figure in earlier}
        wanted = chain(
            ((finding.metric, finding.case) for finding in self.edition.findings[:1]),
            ((metric, case) for metric in self.metrics for case in (None, *self.cases)),
        )
        return next(filter(None, (figures.get((series, *which)) for which in wanted)), None)

    def count(self, series: str, metric: str) -> tuple[float, int] | None:
        """Points won and answers given, which are the 19 and 20 of a score."""
        figures = [self.figures.get((series, metric, case)) for case in self.cases]
        answered = [(figure.value, figure.n or 0) for figure in figures if figure]
        if not answered or not all(n for _, n in answered):
            return None
        return sum(value * n for value, n in answered), sum(n for _, n in answered)


def full_label(series: Series) -> str:
    return f"{series.group} · {series.label}" if series.group else series.label


def model_name(series: Series) -> str | None:
    return series.setup.model.name if series.setup.model else series.setup.target
