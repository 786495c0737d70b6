"""What the statistics and the one-variable rule let a page say, and the ratios to its baseline."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bench import edition
from bench.analysis import guard
from bench.analysis.figures import Figures
from bench.analysis.ranking import best_first, headline_cases, leaders, separated
from bench.edition import Finding, PublicCase, Ratio
from bench.records import Figure, Metric
from bench.store.database import RunInfo


def headlines(metrics: Sequence[Metric], varies: str) -> list[Metric]:
    """The metrics that get a finding, the leading one first."""
    chosen = [metric for metric in metrics if metric.headline is not None]
    chosen.sort(key=lambda metric: metric.headline or 0)
    if any(metric.topic == "quality" for metric in chosen):
        chosen = [metric for metric in chosen if metric.topic not in ("effort", "energy")]
    if varies == "gpu" and not any(is_speed(metric) for metric in chosen):
        # A card changes how fast a model answers, not how well.
        chosen = [metric for metric in metrics if is_speed(metric)][:1] + chosen
    return chosen or list(metrics[:1])


def is_speed(metric: Metric) -> bool:
    return metric.topic == "speed" and metric.better == "higher"


def is_busy(metric: Metric | edition.PublicMetric, figure: Figure) -> bool:
    """A busy rig spoils times and rates, but not scores or sizes."""
    return figure.conditions == "busy" and metric.topic not in ("quality", "memory")


def rounded(number: float) -> float:
    """Far finer than any measurement, yet the last bit of a sum is no correction."""
    return float(f"{number:.10g}")


class Ranker:
    """Makes the findings and ratios of one group of rows. Its dicts are by series key."""

    def __init__(
        self,
        figures: Mapping[str, Figures],
        runs: Mapping[str, RunInfo],
        cases: Sequence[PublicCase],
        varies: str | None,
    ) -> None:
        """`varies` is the one variable that the rows were chosen by, if there is one."""
        self.figures, self.runs, self.cases, self.varies = figures, runs, cases, varies
        self._all_alike = guard.may_rank(list(runs.values()), varies) or len(runs) < 2

    def may_rank(self, rows: Iterable[str]) -> bool:
        return self._all_alike or guard.may_rank([self.runs[row] for row in rows], self.varies)

    def obstacles(self) -> dict[str, dict[str, str]]:
        """For each row, its values of whatever keeps the rows from being ranked together."""
        found: dict[str, dict[str, str]] = {row: {} for row in self.runs}
        if self._all_alike:
            return found
        runs = list(self.runs.values())
        differing = guard.differences(runs)
        if guard.from_unknown_machines(runs):
            differing["gpu"] = [guard.UNKNOWN] * len(runs)
        for name, values in differing.items():
            if name not in guard.FOLLOWS["model"]:
                for row, value in zip(self.runs, values, strict=True):
                    found[row][name] = value
        return found

    def findings(self, metrics: Sequence[Metric]) -> list[Finding]:
        """One for each metric. Then, where rows are unlike, one for each set of alike rows."""
        overall, among_alike = [], []
        for metric in metrics:
            finding = self.finding(metric)
            if finding:
                overall.append(finding)
            if finding and finding.key == "unlike":
                among_alike += self._among_alike(metric, finding)
        return overall + among_alike

    def finding(self, metric: Metric) -> Finding | None:
        """At the first of `headline_cases` that the most rows have."""
        candidates = headline_cases(metric, {case.id: case.place for case in self.cases})
        case = max(candidates, key=lambda case: len(self._rows_with(metric, case)))
        rows = self._rows_with(metric, case)
        return self._finding(metric, case, rows) if rows else None

    def _rows_with(self, metric: Metric, case: str | None) -> list[str]:
        return [row for row, figures in self.figures.items() if (metric.name, case) in figures]

    def _finding(self, metric: Metric, case: str | None, rows: list[str]) -> Finding:
        figures = {row: self.figures[row] for row in rows}
        best, *others = best_first(metric, case, figures)
        finding = Finding(key="only", metric=metric.name, case=case, series=best)
        if not others:
            return finding
        if metric.better is None:
            return replace(finding, key="spread", others=others[-1:])
        if metric.interval in ("none", "count"):  # No test applies, so it only gives the range.
            by_value = sorted(rows, key=lambda row: figures[row][metric.name, case].value)
            return replace(finding, key="spread", series=by_value[-1], others=by_value[:1])
        if not self.may_rank(rows):
            return replace(finding, key="unlike", others=others)
        if any(is_busy(metric, own[metric.name, case]) for own in figures.values()):
            return replace(finding, key="busy", others=others)
        tied = leaders(metric, case, figures)[1:]
        if tied:
            return replace(finding, key="not_separated", others=tied)
        return replace(finding, key="ahead", others=others)

    def _among_alike(self, metric: Metric, unlike: Finding) -> list[Finding]:
        obstacles = self.obstacles()
        alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for row in (unlike.series, *unlike.others):
            alike[tuple(obstacles[row].values())].append(row)
        found = []
        for rows in sorted(alike.values(), key=len, reverse=True):
            finding = self._finding(metric, unlike.case, rows)
            if finding.key in ("ahead", "not_separated"):
                found.append(replace(finding, among_alike=True))
        return found

    def ratios(self, metrics: Sequence[Metric], *, by_case: bool) -> list[Ratio]:
        """Each row against the first, unless the two differ in more than one thing."""
        rated = {m.name for m in metrics if m.better and m.interval in ("t", "range")}
        baseline, *others = self.figures
        found = []
        for row in others:
            if not self.may_rank([baseline, row]):
                continue
            for (metric, case), figure in self.figures[row].items():
                if metric not in rated or (case is not None and not by_case):
                    continue
                base = self.figures[baseline].get((metric, case))
                if base and base.value > 0:
                    ratio = Ratio(
                        series=row,
                        baseline=baseline,
                        metric=metric,
                        case=case,
                        ratio=rounded(figure.value / base.value),
                        separated=separated(figure, base),
                    )
                    found.append(ratio)
        return found
