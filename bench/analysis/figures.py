"""A run's figures, computed from the database.

Sums use `fsum` and `fmean`, so the order in which rows are read cannot move a published figure.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import fsum
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from bench.analysis.intervals import (
    PooledSpread,
    deviation,
    exact,
    mean_interval,
    pooled_spread,
    wilson,
)
from bench.analysis.power import power_figures
from bench.records import COUNTED, Conditions, Figure, Metric, Source, Status
from bench.store import figures as stored
from bench.store.database import Database, FigureSource, RunInfo

GROUP = "group:"  # Begins the case of a figure over one kind of question.
PLACE = "place:"  # Begins the case of a figure over the questions at one place on an axis.
WHOLE_RUN = ""  # The case of a sample that was given for the whole run, as in a table.
MOST_DETAILED_CASES = 200
_RUNS_AT_ONCE = 100

# A figure over several samples is marked with the first of these that any of them has.
_DOUBTFUL_SOURCES: tuple[Source, ...] = ("estimated", "stream")
_WORST_CONDITIONS_FIRST: tuple[Conditions, ...] = ("busy", "unwatched", "virtual", "quiet")

Figures = Mapping[tuple[str, str | None], Figure]  # By metric and case.


def is_group(case: str | None) -> bool:
    return case is not None and case.startswith(GROUP)


def is_single_case(case: str | None) -> bool:
    """Whether a figure is of one question or prompt, and not of several together."""
    return case is not None and not case.startswith((GROUP, PLACE))


def place_case(axis: str, place: float) -> str:
    """The case of the figure at a place on an axis, such as "place:difficulty=3"."""
    return f"{PLACE}{axis}={place:.15g}"


def place_of(case: str | None) -> tuple[str, float] | None:
    """The axis and place that `place_case` was given, or None for any other case."""
    if case is None or not case.startswith(PLACE):
        return None
    axis, _, place = case.removeprefix(PLACE).rpartition("=")
    try:
        return axis, float(place)
    except ValueError:  # An owner's question whose id happens to start this way.
        return None


def shown_by_case(metric: Metric, cases: int) -> bool:
    """In a long set each question keeps its scores, but tokens and seconds are only totalled."""
    return cases <= MOST_DETAILED_CASES or metric.interval == "wilson" or not metric.overall


class UncountedSamples(NamedTuple):
    """Samples that were kept and counted, but not averaged."""

    case: str
    status: Status
    samples: int


@dataclass
class Measured:
    """What one run measured."""

    figures: list[Figure] = field(default_factory=list)
    gaps: list[UncountedSamples] = field(default_factory=list)
    reasons: dict[UncountedSamples, str] = field(
        default_factory=dict
    )  # Private: may hold a raw error.
    scores: dict[str, float] = field(default_factory=dict)  # By question, over its repeats.
    retries: int = 0
    short_context: bool = False  # The context left no room for the token limit.


@dataclass(slots=True)
class _CaseValues:
    """One metric's values in one case, with a repeat number for each value."""

    case: str
    where: stored.CasePlace
    source: Source
    conditions: Conditions | None
    summary_deviation: float | None
    summary_count: int | None
    gpu_share: float | None = None
    values: list[float] = field(default_factory=list)
    repeats: list[int] = field(default_factory=list)

    def add(self, row: stored.CountedValue) -> None:
        self.values.append(row.value)
        self.repeats.append(row.repeat)
        if row.source != self.source:
            self.source = _weakest_source({row.source, self.source})
        if row.conditions != self.conditions:
            self.conditions = _worst_conditions({row.conditions, self.conditions})
        if row.gpu_share is not None and (self.gpu_share is None or row.gpu_share < self.gpu_share):
            self.gpu_share = row.gpu_share


def measure(db: Database, runs: Sequence[RunInfo]) -> dict[str, Measured]:
    """Each run's figures and gaps, by run id."""
    measured = {run.id: Measured() for run in runs}
    values = _values_by_metric(db, list(measured))
    for run in runs:
        by_metric = values.get(run.id, {})
        for metric in run.recipe.metrics:
            if metric.name in by_metric:
                measured[run.id].figures.extend(_metric_figures(metric, by_metric))
        for case in by_metric.get("score", ()):
            measured[run.id].scores[case.case] = fmean(case.values)
    _add_gaps(db, runs, measured)
    _add_power(db, measured)
    return measured


def measure_each(db: Database, runs: Sequence[RunInfo]) -> Iterator[tuple[RunInfo, Measured]]:
    """As `measure`, for any number of runs. Only a few runs' rows are in memory at a time."""
    for start in range(0, len(runs), _RUNS_AT_ONCE):
        some = runs[start : start + _RUNS_AT_ONCE]
        measured = measure(db, some)
        for run in some:
            yield run, measured[run.id]


def figure_source() -> FigureSource:
    """What `open_database` needs to fill the table `figures`."""
    # A checkout can change how figures are computed without changing its version.
    newest_change = max(path.stat().st_mtime_ns for path in Path(__file__).parent.glob("*.py"))
    return FigureSource(str(newest_change), _figures_by_run)


def _figures_by_run(
    db: Database, runs: Sequence[RunInfo]
) -> Iterator[tuple[RunInfo, list[Figure]]]:
    for run, measured in measure_each(db, runs):
        yield run, measured.figures


def _values_by_metric(db: Database, run_ids: list[str]) -> dict[str, dict[str, list[_CaseValues]]]:
    """By run, then by metric, in the order of the cases."""
    places = stored.case_places(db, run_ids)
    unlisted = stored.CasePlace(position=len(places))  # Such as the cold load. These come last.
    found: dict[tuple[str, str, str], _CaseValues] = {}
    for row in stored.counted_values(db, run_ids):
        key = row.run_id, row.metric, row.case
        case = found.get(key)
        if case is None:
            case = found[key] = _CaseValues(
                case=row.case,
                where=places.get((row.run_id, row.case), unlisted),
                source=row.source,
                conditions=row.conditions,
                summary_deviation=row.summary_deviation,
                summary_count=row.summary_count,
            )
        case.add(row)

    by_run: dict[str, dict[str, list[_CaseValues]]] = defaultdict(dict)
    for (run_id, metric, _), case in found.items():
        by_run[run_id].setdefault(metric, []).append(case)
    for by_metric in by_run.values():
        for cases in by_metric.values():
            cases.sort(key=lambda case: (case.where.position, case.case))
    return by_run


def _add_gaps(db: Database, runs: Sequence[RunInfo], measured: dict[str, Measured]) -> None:
    token_limits = {run.id: run.setup.sampling.max_tokens for run in runs if run.setup.sampling}
    for row in stored.status_counts(db, list(measured)):
        result = measured[row.run_id]
        result.retries += row.retries
        if row.status not in COUNTED:
            gap = UncountedSamples(row.case, row.status, row.samples)
            result.gaps.append(gap)
            result.reasons[gap] = row.last_detail or ""
        elif row.smallest_context is not None:
            result.short_context |= row.smallest_context <= token_limits.get(row.run_id, 0)


def _add_power(db: Database, measured: dict[str, Measured]) -> None:
    stretches = stored.power_stretches(db, list(measured))
    typed = stored.typed_watts(db, list(measured))
    for run_id in stretches.keys() | typed.keys():
        values, conditions = stretches.get(run_id, stored.PowerStretch({}, None))
        for figure in power_figures(values, typed.get(run_id)):
            measured[run_id].figures.append(figure.model_copy(update={"conditions": conditions}))


def _metric_figures(metric: Metric, by_metric: dict[str, list[_CaseValues]]) -> Iterator[Figure]:
    cases = by_metric[metric.name]
    if cases[0].source == "transcribed":  # A table's values are shown as given, never combined.
        for case in cases:
            yield _transcribed_figure(metric, case)
        return
    if metric.divided_by:
        yield from _ratio_figure(metric, cases, by_metric.get(metric.divided_by, []))
        return
    if metric.overall:
        yield _figure(metric, None, cases)
    for name, members in _pooled_cases(metric, cases).items():
        yield _figure(metric, name, members)
    if metric.per_case and shown_by_case(metric, len(cases)):
        pooled = pooled_spread(case.values for case in cases) if metric.drift else None
        for case in cases:
            yield _figure(metric, case.case, [case], pooled)


def _pooled_cases(metric: Metric, cases: list[_CaseValues]) -> dict[str, list[_CaseValues]]:
    """The questions of each group, then those at each place on an axis, from the lowest.

    Scores are pooled by both. Any other metric is pooled only by place, if its chart needs that.
    """
    is_score = metric.interval == "wilson"
    if not is_score and metric.chart != "line":
        return {}
    pooled: dict[str, list[_CaseValues]] = defaultdict(list)
    at_place: dict[tuple[str, float], list[_CaseValues]] = defaultdict(list)
    for case in cases:
        where = case.where
        if where.group and is_score:
            pooled[GROUP + where.group].append(case)
        if where.axis is not None and where.place is not None:
            at_place[where.axis, where.place].append(case)
    share_places = any(len(members) > 1 for members in at_place.values())
    if is_score or share_places:
        for axis, place in sorted(at_place):
            pooled[place_case(axis, place)] = at_place[axis, place]
    return pooled


def _transcribed_figure(metric: Metric, case: _CaseValues) -> Figure:
    return Figure(
        metric=metric.name,
        case=None if case.case == WHOLE_RUN else case.case,
        value=case.values[0],
        n=case.summary_count or None,
        source="transcribed",
    )


def _ratio_figure(
    metric: Metric, cases: list[_CaseValues], divisors: list[_CaseValues]
) -> Iterator[Figure]:
    """One total over another, of the samples that have both. No figure if the divisor is 0."""
    above, below = _by_sample(cases), _by_sample(divisors)
    samples = above.keys() & below.keys()
    divisor = fsum(below[sample] for sample in samples)
    if divisor:
        value = fsum(above[sample] for sample in samples) / divisor
        yield _marked(metric, None, cases, _Estimate(value, len(samples)))


def _by_sample(cases: list[_CaseValues]) -> dict[tuple[str, int], float]:
    values = {}
    for case in cases:
        for repeat, value in zip(case.repeats, case.values, strict=True):
            values[case.case, repeat] = value
    return values


class _Estimate(NamedTuple):
    value: float
    n: int | None
    low: float | None = None
    high: float | None = None


def _figure(
    metric: Metric, name: str | None, cases: list[_CaseValues], pooled: PooledSpread | None = None
) -> Figure:
    return _marked(metric, name, cases, _estimate(metric, name, cases, pooled))


def _estimate(
    metric: Metric, name: str | None, cases: list[_CaseValues], pooled: PooledSpread | None
) -> _Estimate:
    """The value and interval of these cases together. In a mean, each case weighs the same."""
    values = [value for case in cases for value in case.values]
    case_means = [fmean(case.values) for case in cases]
    if metric.interval == "count":
        return _Estimate(fsum(values), len(values))
    if metric.interval == "range":
        low, high = min(values), max(values)
        return _Estimate((low + high) / 2, len(values), low, high)
    if metric.interval == "wilson" and name != cases[0].case:
        # Summed as fractions, so that 9 of 10 meets a threshold of 0.9.
        share = float(sum(map(exact, case_means)) / len(cases))
        return _Estimate(share, len(cases), *wilson(share, len(cases)))

    mean = fmean(case_means)
    if metric.interval != "t":
        return _Estimate(mean, len(values))
    spread, count = cases[0].summary_deviation, cases[0].summary_count
    if count is None:
        rounds = _round_means(cases)
        spread, count = deviation(rounds), len(rounds)
    conditions = _worst_conditions({case.conditions for case in cases})
    interval = mean_interval(metric, mean, spread, count, pooled, conditions)
    return _Estimate(mean, count or None, *interval)


def _round_means(cases: list[_CaseValues]) -> list[float]:
    """The mean of each repeat that covers every case. These are what would differ in a rerun."""
    if len(cases) == 1:
        return cases[0].values
    by_repeat: dict[int, list[float]] = defaultdict(list)
    for (_, repeat), value in _by_sample(cases).items():
        by_repeat[repeat].append(value)
    return [fmean(values) for values in by_repeat.values() if len(values) == len(cases)]


def _marked(
    metric: Metric, name: str | None, cases: list[_CaseValues], estimate: _Estimate
) -> Figure:
    """The estimate as a figure, marked with the worst that is known of its samples."""
    gpu_shares = [case.gpu_share for case in cases if case.gpu_share is not None]
    return Figure(
        metric=metric.name,
        case=name,
        value=estimate.value,
        low=estimate.low,
        high=estimate.high,
        n=estimate.n,
        source=_weakest_source({case.source for case in cases}),
        gpu_share=min(gpu_shares, default=None),
        conditions=_worst_conditions({case.conditions for case in cases}),
    )


def _weakest_source(sources: set[Source]) -> Source:
    for source in _DOUBTFUL_SOURCES:
        if source in sources:
            return source
    return min(sources)


def _worst_conditions(seen: set[Conditions | None]) -> Conditions | None:
    for conditions in _WORST_CONDITIONS_FIRST:
        if conditions in seen:
            return conditions
    return None
