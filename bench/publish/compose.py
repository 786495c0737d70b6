"""From a plan and its evidence to what the page says. Nothing here is scrubbed yet."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, date
from functools import cached_property
from itertools import pairwise
from math import fsum

from bench import edition
from bench.analysis import guard
from bench.analysis.figures import GROUP, MOST_DETAILED_CASES
from bench.analysis.power import POWER_METRICS, WALL
from bench.publish import describe
from bench.publish.corrections import shown_figures
from bench.publish.evidence import Evidence, Results
from bench.publish.findings import findings, headlines, ratios, rounded
from bench.publish.identity import NamedRow
from bench.publish.lab import SetupKey, Stage
from bench.publish.plan import Plan
from bench.publish.plans import TEST_SET
from bench.publish.scrubbing import Sieve
from bench.records import Figure, Metric
from bench.store.database import RunInfo


class Composer:
    """For a plan that has at least one row."""

    def __init__(
        self,
        plan: Plan,
        groups: list[list[NamedRow]],
        evidence: Evidence,
        setup_ids: Mapping[SetupKey, str],
        sieve: Sieve,
        published: edition.Edition | None,
    ) -> None:
        self.published = published
        self.plan, self.groups, self.evidence = plan, groups, evidence
        self.setup_ids, self.sieve = setup_ids, sieve
        self.rows = [row for group in groups for row in group]
        self.results = {stage: evidence.results(stage) for stage in plan.stages}
        runs = [run for results in self.results.values() for run in results.runs]
        self.runs = sorted(runs, key=lambda run: run.started_at, reverse=True)
        self.recipe = self.runs[0].recipe
        self.timed = self.recipe.suite == "speed"
        self.confidential = plan.confidential
        self.discreet = self.confidential and not plan.notes.show_text
        self.suite = public_suite(self.runs[0], plan)
        self.metrics = self._metrics()
        self.case_ids, self.cases = self._cases()

    def compose(self) -> edition.Edition:
        leading = headlines(list(self.metrics.values()), timed=self.timed, varies=self.plan.varies)
        metrics = [*leading, *(m for m in self.metrics.values() if m not in leading)]
        found: list[edition.Finding] = []
        compared: list[edition.Ratio] = []
        rows = []
        for group in self.groups:
            figures = {row.key: self._public_figures(row.stages[-1]) for row in group}
            found += findings(leading, self.cases, figures)
            if self.plan.kind == "comparison":
                compared += ratios(metrics, figures, by_case=self.timed)
            rows += self._ordered(group, leading)
        return edition.Edition(
            page=self.plan.page,
            kind=self.plan.kind,
            suite=self.suite,
            varies=self.plan.varies,
            anchors=self.plan.anchors,
            confidential=self.confidential,
            truth_date=self.runs[-1].recipe.truth_date,
            k=describe.job_of(self.runs[0]).k if "hit_at_k" in self.metrics else None,
            metrics=[
                edition.Metric(name=m.name, unit=m.unit, better=m.better, interval=m.interval)
                for m in metrics
            ],
            cases=self.cases,
            series=[self._series(row, row.stages[-1]) for row in rows],
            figures=[figure for row in rows for figure in self._figures(row, row.stages[-1])],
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
        counts = {run.id: self.evidence.unread(run) for run in self.runs}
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
        asked = {case.id: case for run in self.runs[::-1] for case in self.evidence.cases(run)}
        met = {case: None for r in self.results.values() for _, case in r.figures if case}
        met |= {gap.case: None for results in self.results.values() for gap in results.gaps}
        ids: dict[str | None, str | None] = {None: None}
        ids |= {case: case for case in met if case.startswith(GROUP) and not self.discreet}
        cases = []
        names = [
            *asked,
            *(case for case in met if case not in asked and not case.startswith(GROUP)),
        ]
        for number, name in enumerate(names, start=1):
            if name in met:
                ids[name] = public = str(number) if self.confidential else name
                case = None if self.discreet else asked.get(name)
                cases.append(
                    edition.Case(
                        id=public,
                        tokens=int(name) if self.timed and name.isdecimal() else None,
                        question=case.question if case else None,
                        group=case.group if case else None,
                    )
                )
        return ids, sorted(cases, key=lambda case: (case.tokens is None, case.tokens))

    def _public_figures(self, stage: Stage) -> dict[tuple[str, str | None], Figure]:
        detailed = len(self.cases) <= MOST_DETAILED_CASES
        return {
            (metric, self.case_ids[case]): figure
            for (metric, case), figure in self.results[stage].figures.items()
            if case in self.case_ids
            and (detailed or case is None or self.metrics[metric].interval == "wilson")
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
            for (metric, case), figure in self._public_figures(stage).items()
            if by_case or not _is_one_case(case)
        ]

    def _ordered(self, group: list[NamedRow], leading: list[Metric]) -> list[NamedRow]:
        """Best first. A comparison of speeds keeps its baseline first."""
        if not leading or (self.plan.kind == "comparison" and leading[0].interval != "wilson"):
            return group
        figures = {row.key: self._public_figures(row.stages[-1]) for row in group}
        metric = leading[0]
        case = next(findings([metric], self.cases, figures), None)
        sign = 1 if metric.better == "lower" else -1

        def place(row: NamedRow) -> tuple[bool, float, str]:
            figure = figures[row.key].get((metric.name, case.case)) if case else None
            return figure is None, sign * figure.value if figure else 0, row.key

        return sorted(group, key=place)

    def _series(self, row: NamedRow, stage: Stage) -> edition.Series:
        results = self.results[stage]
        run, telemetry = results.runs[0], self.evidence.telemetry(results)
        cases = {case for _, case in results.figures} | {gap.case for gap in results.gaps}
        lengths = [case.tokens for case in self.cases if case.tokens and case.id in cases]
        suite = "SET.jsonl" if self.recipe.scorer == TEST_SET else self.suite
        throttled: dict[str, float] | None = None
        for card in filter(self._cards(results).__contains__, telemetry.throttling):
            throttled = throttled or {}
            for reason, share in telemetry.throttling[card].items():
                throttled[reason] = max(throttled.get(reason, 0), round(share, 4))
        return edition.Series(
            key=row.key,
            label=row.label,
            group=row.group,
            setup=describe.public_setup(run, telemetry.links),
            setup_id=self.setup_ids[stage.key],
            measured_on=_day(run),
            runs=[run.id for run in results.runs],
            command=describe.command(run, suite, lengths),
            short_context=results.short_context,
            throttled=throttled,
        )

    def _cards(self, results: Results) -> set[str | None]:
        return {gpu.id for run in results.runs for gpu in run.setup.hardware.used}

    def _gaps(self, row: NamedRow) -> Iterator[edition.Gap]:
        for case, status, count in self.results[row.stages[-1]].gaps:
            fields = {"series": row.key, "case": self.case_ids[case], "status": status}
            yield edition.Gap.model_validate(fields | {"count": count})

    def _traces(self, row: NamedRow) -> Iterator[edition.Trace]:
        """Several cards show as the sum of their power, and the temperature of the hottest."""
        if self.plan.kind != "comparison":
            return
        results = self.results[row.stages[-1]]
        lines: dict[str, list[list[tuple[float, float]]]] = defaultdict(list)
        for device, quantity, points in self.evidence.telemetry(results).traces:
            if device == WALL:
                lines["wall_watts"].append(points)
            elif device in self._cards(results):
                lines["gpu_watts" if quantity == "watts" else quantity].append(points)
        for name, (first, *others) in sorted(lines.items()):
            combine = max if name == "temperature_c" else fsum
            points = [
                (at, round(combine([value, *(_nearest(line, at) for line in others)]), 1))
                for at, value in first
            ]
            yield edition.Trace.model_validate(
                {"series": row.key, "quantity": name, "points": points}
            )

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
        for scored in self.evidence.telling_answers(self.results[row.stages[-1]].runs[0]):
            verdict, sample = scored.verdict, scored.sample
            tools = [call.name for turn in sample.exchanges for call in turn.tool_calls]
            told = verdict if not self.discreet else None
            if verdict or (tools and not self.discreet):
                yield edition.Answer(
                    series=row.key,
                    case=self.case_ids[sample.case] or "",
                    repeat=sample.repeat,
                    score=scored.score,
                    scorer_score=scored.scorer_score,
                    reviewer=verdict.reviewer if verdict else None,
                    reviewed_by=verdict.by if verdict else None,
                    reason=told.reason or None if told else None,
                    deductions=scored.deductions if told else [],
                    quote=self.sieve.ending(sample.answer) or None if told else None,
                    tools=[] if self.discreet else tools,
                )

    def _judgements(self, row: NamedRow) -> Iterator[edition.Judgement]:
        run = self.results[row.stages[-1]].runs[0]
        for sample in self.evidence.samples(run) if run.setup.judge and not self.discreet else ():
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
        return {series.setup_id for series, figure in shown if _is_one_case(figure.case)}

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


def _is_one_case(case: str | None) -> bool:
    return case is not None and not case.startswith(GROUP)


def _day(run: RunInfo) -> date:
    return run.started_at.astimezone(UTC).date()


def _nearest(points: list[tuple[float, float]], at: float) -> float:
    return min(points, key=lambda point: abs(point[0] - at))[1]
