"""Builds one test or comparison from its plan and its results. It is not yet scrubbed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, date
from functools import cached_property
from itertools import pairwise

from bench import edition
from bench.analysis import guard
from bench.analysis.figures import MOST_DETAILED_CASES, Figures, is_single_case, shown_by_case
from bench.analysis.ranking import best_first
from bench.config import PricesConfig
from bench.publish.compose import descriptions
from bench.publish.compose.answers import public_answers, public_judgements
from bench.publish.compose.commands import command
from bench.publish.compose.costs import cost_of, declared_prices
from bench.publish.compose.descriptions import PublicCases
from bench.publish.compose.display_names import DisplayNames
from bench.publish.compose.findings import Ranker, headlines, is_busy, is_speed, rounded
from bench.publish.compose.public_setup import public_setup
from bench.publish.compose.results import ResultReader, SetupResults
from bench.publish.compose.row_names import NamedRow, named_rows
from bench.publish.plan.page import PagePlan
from bench.publish.plan.run_index import SetupKey, SetupRuns, run_order
from bench.publish.scrubbing import PageScrubber
from bench.records import Figure, Metric
from bench.store.database import RunInfo

BETTER_CONDITIONS = "conditions"  # See `Earlier.changed`.


@dataclass(frozen=True)
class SiteFacts:
    """What all the pages of a site are composed from."""

    reader: ResultReader
    setup_ids: Mapping[SetupKey, str]
    names: DisplayNames
    prices: PricesConfig | None


class ResultsComposer:
    """For a plan that has at least one row, and no sections."""

    def __init__(
        self,
        plan: PagePlan,
        site: SiteFacts,
        scrubber: PageScrubber,
        published: edition.Edition | None,
        other_keys: Collection[str],
    ) -> None:
        self.plan, self.site, self.scrubber, self.published = plan, site, scrubber, published
        self.reader = site.reader
        self.groups = named_rows(
            plan, published, self.reader.index, scrubber, site.names, other_keys
        )
        self.results: dict[SetupRuns, SetupResults] = {}
        for setup in plan.setups:
            self.results[setup] = self.reader.results(self.reader.index.sources(setup))
        runs = [run for results in self.results.values() for run in results.runs]
        self.runs = sorted(runs, key=run_order, reverse=True)
        self.recipe = self.runs[0].recipe
        self.hide_text = plan.confidential and not plan.notes.show_text
        self.suite = descriptions.public_suite(self.runs[0], plan.notes.show_text)

        measured = {metric for results in self.results.values() for metric, _ in results.figures}
        self.metrics = descriptions.declared_metrics(self.runs, measured)
        self.leading = headlines(list(self.metrics.values()), plan.varies)
        asked = [case for run in reversed(self.runs) for case in self.reader.cases.get(run.id, ())]
        met = [case for results in self.results.values() for case in results.cases]
        self.cases = PublicCases(
            asked,
            list(dict.fromkeys(met)),
            numbered=plan.confidential,
            hide_text=self.hide_text,
            generated=self.recipe.seed is not None,
        )
        self.figures = {setup: self._shown_figures(setup) for setup in plan.setups}
        self.rankers = [self._ranker(group) for group in self.groups]

    def compose(self) -> edition.Edition:
        plan, newest = self.plan, self.runs[0]
        others = [metric for metric in self.metrics.values() if metric not in self.leading]
        metrics = self.leading + others
        rows: list[NamedRow] = []
        findings: list[edition.Finding] = []
        ratios: list[edition.Ratio] = []
        costs: list[edition.Cost] = []
        for group, ranker in zip(self.groups, self.rankers, strict=True):
            own_findings = ranker.findings(self.leading)
            rows += self._in_order(group, ranker, own_findings)
            findings += own_findings
            costs += self._costs(group, own_findings)
            if plan.kind == "comparison" or plan.is_article:
                ratios += ranker.ratios(metrics, by_case=self.recipe.kind == "timed")

        return edition.Edition(
            page=plan.page,
            section=plan.section,
            kind=plan.kind,
            anchors=plan.anchors,
            confidential=plan.confidential,
            suite=self.suite,
            suite_title=descriptions.suite_title(newest, plan.notes.show_text),
            suite_about=descriptions.suite_about(newest),
            suite_kind=self.recipe.kind,
            truth_date=self.runs[-1].recipe.truth_date,
            k=descriptions.cut_off_rank(metrics, newest),
            metrics=[descriptions.public_metric(metric) for metric in metrics],
            axes=descriptions.public_axes(self.runs),
            groups=descriptions.public_groups(self.recipe, self.hide_text),
            cases=self.cases.cases,
            varies=plan.varies,
            swept=plan.swept,
            held_equal=self._held_equal(),
            unverified=plan.unverified,
            series=[self._series(row, row.current) for row in rows],
            figures=[figure for row in rows for figure in self._figures(row, row.current)],
            gaps=[gap for row in rows for gap in self._gaps(row)],
            findings=findings,
            ratios=ratios,
            traces=[trace for row in rows for trace in self._traces(row)],
            costs=costs,
            answers=[answer for row in rows for answer in self._answers(row)],
            judgements=[judgement for row in rows for judgement in self._judgements(row)],
            unreviewed=sum(self.unread().values()),
            history=[earlier for row in rows for earlier in self._history(row)],
        )

    def unread(self) -> dict[str, int]:
        """How many penalised answers nobody has read, by run. The history shows no answers."""
        runs = [row[-1].newest.id for row in self.plan.rows]
        return {run: self.reader.unread[run] for run in runs if run in self.reader.unread}

    def _shown_figures(self, setup: SetupRuns) -> Figures:
        """By public case id. A page's length decides the detail, so that all rows have the same."""
        shown = {}
        for (metric, case), figure in self.results[setup].figures.items():
            is_detailed = shown_by_case(self.metrics[metric], len(self.cases.cases))
            if case in self.cases.ids and (case is None or is_detailed):
                shown[metric, self.cases.ids[case]] = figure
        return shown

    def _ranker(self, group: list[NamedRow]) -> Ranker:
        has_one_variable = self.plan.kind == "comparison" and len(self.plan.variables) == 1
        return Ranker(
            {row.key: self.figures[row.current] for row in group},
            {row.key: row.current.newest for row in group},
            self.cases.cases,
            self.plan.varies if has_one_variable else None,
        )

    def _in_order(
        self, group: list[NamedRow], ranker: Ranker, findings: list[edition.Finding]
    ) -> list[NamedRow]:
        """Best first, then rows without the leading figure. Compared speeds keep their order."""
        if not self.leading or self.plan.swept:
            return group
        metric = self.leading[0]
        if self.plan.kind == "comparison" and metric.interval != "wilson":
            return group
        ranked = []
        if findings and findings[0].metric == metric.name:
            ranked = best_first(metric, findings[0].case, ranker.figures)
        rows = {row.key: row for row in group}
        return [rows[key] for key in dict.fromkeys([*ranked, *sorted(rows)])]

    @cached_property
    def _differs(self) -> dict[str, dict[str, str]]:
        """By row, the values of what is swept, or else of what keeps it from being ranked."""
        found: dict[str, dict[str, str]] = {}
        for group, ranker in zip(self.groups, self.rankers, strict=True):
            found |= ranker.obstacles()
            for row in group:
                for facet in self.plan.swept:
                    found[row.key][facet] = guard.value_of(row.current.newest, facet)
        return found

    def _series(self, row: NamedRow, setup: SetupRuns) -> edition.Series:
        results = self.results[setup]
        run, telemetry = results.runs[0], self.reader.telemetry(results)
        own_cases = set(results.cases)
        places = [case.place for case in self.cases.cases if case.place and case.id in own_cases]
        return edition.Series(
            key=row.key,
            label=row.label,
            group=row.group,
            setup=public_setup(run, telemetry.links, self.site.names),
            setup_id=self.site.setup_ids[setup.key],
            measured_on=day_of(run),
            runs=[source.id for source in results.runs],
            command=command(run, self.suite, places),
            short_context=results.short_context,
            throttled=telemetry.throttled(results.cards),
            conditions=self._conditions(results),
            differs=self._differs[row.key] if setup is row.current else {},
        )

    def _conditions(self, results: SetupResults) -> list[edition.Condition]:
        figures = results.figures.values()
        setup = results.runs[0].setup
        should_think = self.recipe.kind != "timed" and setup.sampling and setup.sampling.think
        holds: dict[edition.Condition, object] = {
            "busy": any(is_busy(self.metrics[figure.metric], figure) for figure in figures),
            "unwatched": any(figure.conditions == "unwatched" for figure in figures),
            "plain_build": any(_is_slowed_by_its_build(run) for run in results.runs),
            "parallel": results.runs[0].parallel > 1,
            "cannot_think": should_think and setup.model and setup.model.can_think is False,
            "transcribed": any(figure.source == "transcribed" for figure in figures),
        }
        return [condition for condition, is_so in holds.items() if is_so]

    def _figures(self, row: NamedRow, setup: SetupRuns) -> list[edition.PublicFigure]:
        return [
            public_figure(row.key, self.metrics[metric], case, figure)
            for (metric, case), figure in self.figures[setup].items()
        ]

    def _gaps(self, row: NamedRow) -> list[edition.Gap]:
        return [
            edition.Gap(series=row.key, case=self.cases.ids[case] or "", status=status, count=count)
            for case, status, count in self.results[row.current].gaps
        ]

    def _traces(self, row: NamedRow) -> list[edition.Trace]:
        results = self.results[row.current]
        return self.reader.telemetry(results).traces(row.key, results.cards)

    def _costs(self, group: list[NamedRow], findings: list[edition.Finding]) -> list[edition.Cost]:
        """An article keeps the prices of its day. Any other page has those of bench.toml."""
        kept = {}
        if self.plan.is_article and self.published:
            kept = {cost.series: cost for cost in self.published.costs}
        speed = next((f for f in findings if is_speed(self.metrics[f.metric])), None)
        costs = []
        for row in group:
            hardware = self.site.names.hardware_table(row.current.newest.setup.hardware)
            prices = kept.get(row.key) or declared_prices(row.key, self.site.prices, hardware)
            if prices:
                metrics = list(self.metrics.values())
                costs.append(cost_of(prices, self.figures[row.current], metrics, speed))
        return [cost for cost in costs if cost]

    def _held_equal(self) -> list[edition.Control]:
        """What all the models' comparisons share comes once, ahead of what is each one's own."""
        held: dict[str | None, guard.Facets] = {}
        for group, rows in zip(self.plan.groups, self.groups, strict=True):
            if group.fairness.held_equal:
                held[rows[0].group] = group.fairness.held_equal | {"suite": self.suite}
        shared, own = {}, []
        for title, facets in held.items():
            for name, value in facets.items():
                if all((name, value) in others.items() for others in held.values()):
                    shared[name] = edition.Control(name=name, value=value)
                else:
                    own.append(edition.Control(name=name, value=value, group=title))
        return [*shared.values(), *own]

    def _answers(self, row: NamedRow) -> list[edition.Answer]:
        return public_answers(
            row.key,
            self.reader.answers(row.current.newest),
            self.cases,
            self.scrubber,
            confidential=self.plan.confidential,
            hide_text=self.hide_text,
        )

    def _judgements(self, row: NamedRow) -> list[edition.Judgement]:
        run = row.current.newest
        if self.hide_text or not run.setup.judge:
            return []
        return public_judgements(row.key, self.reader.db.samples(run.id), self.cases)

    def _history(self, row: NamedRow) -> list[edition.Earlier]:
        """In a long set, an earlier setup keeps only its totals and what was published of it."""
        history = []
        for setup, successor in pairwise(row.setups):
            figures = self._figures(row, setup)
            is_long = len(self.cases.cases) > MOST_DETAILED_CASES
            if is_long and self.site.setup_ids[setup.key] not in self._published_by_case:
                figures = [figure for figure in figures if not is_single_case(figure.case)]
            later_runs = [run for run in successor.runs if run_order(run) > setup.order]
            changed = [change.name for change in guard.changes(setup.newest, successor.newest)]
            if setup.newest.id in self.reader.index.retaken:
                changed.append(BETTER_CONDITIONS)
            history.append(
                edition.Earlier(
                    series=self._series(row, setup),
                    figures=figures,
                    replaced_on=day_of(min(later_runs, key=run_order, default=successor.newest)),
                    changed=changed,
                )
            )
        return history

    @cached_property
    def _published_by_case(self) -> set[str]:
        """The ids of the setups whose figures for single cases are published, and so must stay."""
        if self.published is None:
            return set()
        keys = {figure.series for figure in self.published.figures if is_single_case(figure.case)}
        setups = {series.setup_id for series in self.published.series if series.key in keys}
        for earlier in self.published.history:
            if any(is_single_case(figure.case) for figure in earlier.figures):
                setups.add(earlier.series.setup_id)
        return setups


def public_figure(
    series: str, metric: Metric | edition.PublicMetric, case: str | None, figure: Figure
) -> edition.PublicFigure:
    return edition.PublicFigure(
        series=series,
        metric=metric.name,
        case=case,
        value=rounded(figure.value),
        low=None if figure.low is None else rounded(figure.low),
        high=None if figure.high is None else rounded(figure.high),
        n=figure.n,
        source=figure.source,
        gpu_share=figure.gpu_share,
        busy=is_busy(metric, figure),
    )


def _is_slowed_by_its_build(run: RunInfo) -> bool:
    engine = run.setup.engine
    return bool(engine and engine.plain_build) and run.setup.hardware.placement != "gpu"


def day_of(run: RunInfo) -> date:
    return run.started_at.astimezone(UTC).date()
