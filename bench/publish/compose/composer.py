"""Builds one page's edition from its plan and its results."""

from collections.abc import Iterator, Mapping
from datetime import UTC, date
from functools import cached_property
from itertools import pairwise

from bench import edition
from bench.analysis import guard
from bench.analysis.figures import (
    MOST_DETAILED_CASES,
    Figures,
    is_group,
    is_single_case,
    shown_by_case,
)
from bench.analysis.ranking import best_first
from bench.catalog.metrics import POWER_METRICS
from bench.publish.compose.findings import Rows, findings, headlines, ratios, rounded
from bench.publish.compose.public_setup import command, job_of, public_setup
from bench.publish.compose.results import ResultReader
from bench.publish.compose.row_names import NamedRow, named_rows
from bench.publish.corrections import shown_figures
from bench.publish.plan.all_pages import TEST_SET
from bench.publish.plan.page import Plan
from bench.publish.plan.run_index import SetupKey, Stage
from bench.publish.scrubbing import PageScrubber
from bench.records import Metric
from bench.store.database import RunInfo


class Composer:
    """For a plan that has at least one row."""

    def __init__(
        self,
        plan: Plan,
        reader: ResultReader,
        setup_ids: Mapping[SetupKey, str],
        scrubber: PageScrubber,
        published: edition.Edition | None,
    ) -> None:
        self.plan, self.published, self.reader = plan, published, reader
        self.setup_ids, self.scrubber = setup_ids, scrubber
        self.groups = named_rows(plan, published, reader.index, scrubber)
        self.results = {stage: reader.results(stage) for stage in plan.stages}
        runs = [run for results in self.results.values() for run in results.runs]
        self.runs = sorted(runs, key=lambda run: run.started_at, reverse=True)
        self.recipe = self.runs[0].recipe
        self.timed = self.recipe.suite == "speed"
        self.confidential = plan.confidential
        self.hide_text = self.confidential and not plan.notes.show_text
        self.suite = public_suite(self.runs[0], plan)
        self.metrics = self._metrics()
        self.case_ids, self.cases = self._cases()
        self.figures = {stage: self._shown_figures(stage) for stage in plan.stages}

    def compose(self) -> edition.Edition:
        leading = headlines(list(self.metrics.values()), timed=self.timed, varies=self.plan.varies)
        metrics = [*leading, *(m for m in self.metrics.values() if m not in leading)]
        found: list[edition.Finding] = []
        compared: list[edition.Ratio] = []
        rows = []
        for group in self.groups:
            figures = {row.key: self.figures[row.current] for row in group}
            found += findings(leading, self.cases, figures)
            if self.plan.kind == "comparison":
                compared += ratios(metrics, figures, by_case=self.timed)
            rows += self._ordered(group, figures, leading)
        return edition.Edition(
            page=self.plan.page,
            kind=self.plan.kind,
            suite=self.suite,
            varies=self.plan.varies,
            anchors=self.plan.anchors,
            confidential=self.confidential,
            truth_date=self.runs[-1].recipe.truth_date,
            k=job_of(self.runs[0]).k if "hit_at_k" in self.metrics else None,
            metrics=[
                edition.Metric(name=m.name, unit=m.unit, better=m.better, interval=m.interval)
                for m in metrics
            ],
            cases=self.cases,
            series=[self._series(row, row.current) for row in rows],
            figures=[figure for row in rows for figure in self._figures(row, row.current)],
            gaps=[gap for row in rows for gap in self._gaps(row)],
            findings=found,
            ratios=compared,
            traces=[trace for row in rows for trace in self._traces(row)],
            held_equal=self._held_equal(),
            unverified=self.plan.unverified,
            answers=[answer for row in rows for answer in self._answers(row)],
            judgements=[judgement for row in rows for judgement in self._judgements(row)],
            unreviewed=sum(self.unread().values()),
            history=[earlier for row in rows for earlier in self._history(row)],
        )

    def unread(self) -> dict[str, int]:
        """Penalised answers that nobody has read, by run."""
        counts = {run.id: self.reader.unread.get(run.id) for run in self.runs}
        return {run: count for run, count in counts.items() if count}

    def _metrics(self) -> dict[str, Metric]:
        shown = {metric for results in self.results.values() for metric, _ in results.figures}
        declared = [*(metric for run in self.runs for metric in run.recipe.metrics), *POWER_METRICS]
        metrics: dict[str, Metric] = {}
        for metric in declared:
            if metric.name in shown:
                metrics.setdefault(metric.name, metric)
        return metrics

    def _cases(self) -> tuple[dict[str | None, str | None], list[edition.Case]]:
        """Each case's public id, and the cases with the shortest prompt first."""
        asked = {case.id: case for run in self.runs[::-1] for case in self.reader.cases[run.id]}
        # A dict as an ordered set, of the cases that have a figure or a gap.
        met = {case: None for r in self.results.values() for _, case in r.figures if case}
        met |= {gap.case: None for results in self.results.values() for gap in results.gaps}
        ids: dict[str | None, str | None] = {None: None}
        ids |= {case: case for case in met if is_group(case) and not self.hide_text}
        cases = []
        names = [*asked, *(case for case in met if case not in asked and not is_group(case))]
        for number, name in enumerate(names, start=1):
            if name in met:
                ids[name] = public = str(number) if self.confidential else name
                case = None if self.hide_text else asked.get(name)
                cases.append(
                    edition.Case(
                        id=public,
                        tokens=int(name) if self.timed and name.isdecimal() else None,
                        question=case.question if case else None,
                        group=case.group if case else None,
                    )
                )
        return ids, sorted(cases, key=lambda case: (case.tokens is None, case.tokens))

    def _shown_figures(self, stage: Stage) -> Figures:
        """By public case id. A page's length decides the detail, so that all rows have the same."""
        return {
            (metric, self.case_ids[case]): figure
            for (metric, case), figure in self.results[stage].figures.items()
            if case in self.case_ids
            and (case is None or shown_by_case(self.metrics[metric], len(self.cases)))
        }

    def _figures(self, row: NamedRow, stage: Stage, by_case: bool = True) -> list[edition.Figure]:
        return [
            edition.Figure(
                series=row.key,
                metric=metric,
                case=case,
                value=rounded(figure.value),
                low=None if figure.low is None else rounded(figure.low),
                high=None if figure.high is None else rounded(figure.high),
                n=figure.n,
                source=figure.source,
                gpu_share=figure.gpu_share,
            )
            for (metric, case), figure in self.figures[stage].items()
            if by_case or not is_single_case(case)
        ]

    def _ordered(
        self, group: list[NamedRow], figures: Rows, leading: list[Metric]
    ) -> list[NamedRow]:
        """Best first, then rows without the leading figure. Compared speeds keep their order."""
        if not leading or (self.plan.kind == "comparison" and leading[0].interval != "wilson"):
            return group
        finding = next(findings(leading[:1], self.cases, figures), None)
        keys = best_first(leading[0], finding.case, figures) if finding else []
        rows = {row.key: row for row in group}
        return [rows[key] for key in dict.fromkeys([*keys, *sorted(rows)])]

    def _series(self, row: NamedRow, stage: Stage) -> edition.Series:
        results = self.results[stage]
        run, telemetry = results.runs[0], self.reader.telemetry(results)
        cases = {case for _, case in results.figures} | {gap.case for gap in results.gaps}
        lengths = [case.tokens for case in self.cases if case.tokens and case.id in cases]
        suite = "SET.jsonl" if self.recipe.scorer == TEST_SET else self.suite
        return edition.Series(
            key=row.key,
            label=row.label,
            group=row.group,
            setup=public_setup(run, telemetry.links),
            setup_id=self.setup_ids[stage.key],
            measured_on=_day(run),
            runs=[run.id for run in results.runs],
            command=command(run, suite, lengths),
            short_context=results.short_context,
            throttled=telemetry.throttled(results.cards),
        )

    def _gaps(self, row: NamedRow) -> Iterator[edition.Gap]:
        for case, status, count in self.results[row.current].gaps:
            # A gap's status is never a counted one, and pydantic would refuse it.
            yield edition.Gap(series=row.key, case=self.case_ids[case], status=status, count=count)  # type: ignore[arg-type]

    def _traces(self, row: NamedRow) -> Iterator[edition.Trace]:
        if self.plan.kind == "comparison":
            results = self.results[row.current]
            yield from self.reader.telemetry(results).traces(row.key, results.cards)

    def _held_equal(self) -> list[edition.Control]:
        """What all the models' comparisons share comes once, ahead of what is each one's own."""
        held = [
            (rows[0].group, group.fairness.held_equal | {"suite": self.suite})
            for group, rows in zip(self.plan.groups, self.groups, strict=True)
            if group.fairness.held_equal
        ]
        common = {
            name: value
            for name, value in (held[0][1] if held else {}).items()
            if all(name in facets and facets[name] == value for _, facets in held)
        }
        return [edition.Control(name=name, value=value) for name, value in common.items()] + [
            edition.Control(name=name, value=value, group=title)
            for title, facets in held
            for name, value in facets.items()
            if name not in common
        ]

    def _answers(self, row: NamedRow) -> Iterator[edition.Answer]:
        """Those that were reviewed or used tools. Only a reviewed one is quoted."""
        for scored in self.reader.answers[row.current.newest.id]:
            verdict, sample = scored.verdict, scored.sample
            tools = [call.name for turn in sample.exchanges for call in turn.tool_calls]
            told = verdict if not self.hide_text else None
            if verdict or (tools and not self.hide_text):
                yield edition.Answer(
                    series=row.key,
                    case=self.case_ids[sample.case] or "",
                    repeat=sample.repeat,
                    score=scored.score,
                    scorer_score=scored.scorer_score,
                    reviewer=verdict.reviewer if verdict else None,
                    reviewed_by=verdict.by if verdict else None,
                    reason=(told.reason or None) if told else None,
                    deductions=scored.reasons if told else [],
                    quote=(self.scrubber.ending(sample.answer) or None) if told else None,
                    tools=[] if self.hide_text else tools,
                )

    def _judgements(self, row: NamedRow) -> Iterator[edition.Judgement]:
        run = row.current.newest
        if self.hide_text or not run.setup.judge:
            return
        for sample in self.reader.db.samples(run.id):
            said, score = sample.evidence.get("judge"), sample.values.get("judge_score", 1)
            if isinstance(said, dict) and score < 1:
                yield edition.Judgement(
                    series=row.key,
                    case=self.case_ids[sample.case] or "",
                    repeat=sample.repeat,
                    score=score,
                    reason=str(said.get("reason", "")),
                )

    @cached_property
    def _public_by_case(self) -> set[str]:
        """The setups whose figures for single cases are published, and so must stay."""
        shown = shown_figures(self.published) if self.published else ()
        return {series.setup_id for series, figure in shown if is_single_case(figure.case)}

    def _history(self, row: NamedRow) -> Iterator[edition.Earlier]:
        few = len(self.cases) <= MOST_DETAILED_CASES
        for stage, heir in pairwise(row.stages):
            since = next((run for run in heir.runs if run.started_at > stage.at), heir.newest)
            by_case = few or self.setup_ids[stage.key] in self._public_by_case
            yield edition.Earlier(
                series=self._series(row, stage),
                figures=self._figures(row, stage, by_case),
                replaced_on=_day(since),
                changed=[change.name for change in guard.changes(stage.newest, heir.newest)],
            )


def public_suite(run: RunInfo, plan: Plan) -> str:
    return TEST_SET if run.recipe.scorer == TEST_SET and not plan.notes.show_text else run.suite


def _day(run: RunInfo) -> date:
    return run.started_at.astimezone(UTC).date()
