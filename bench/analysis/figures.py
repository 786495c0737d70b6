"""A run's figures, computed from the database.

Sums use `fsum` and `fmean`, so the order in which rows are read cannot move a published figure.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import fsum
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from bench.analysis.intervals import deviation, exact, t_interval, wilson
from bench.analysis.power import power_figures
from bench.records import COUNTED, Figure, Metric, Source, Status, TypedWatts
from bench.store.database import Database, RunInfo

GROUP = "group:"  # Begins the case of a figure over one kind of question.
MOST_DETAILED_CASES = 200

Figures = Mapping[tuple[str, str | None], Figure]  # By metric and case.


def is_group(case: str | None) -> bool:
    return case is not None and case.startswith(GROUP)


def is_single_case(case: str | None) -> bool:
    """Whether a figure's case is one question or prompt, and not a group or the whole run."""
    return case is not None and not case.startswith(GROUP)


def shown_by_case(metric: Metric, cases: int) -> bool:
    """In a long set each question keeps its scores, but tokens and seconds are only totalled."""
    return cases <= MOST_DETAILED_CASES or metric.interval == "wilson" or not metric.overall


class Gap(NamedTuple):
    """Samples that were kept and counted, but not averaged."""

    case: str
    status: Status
    samples: int


@dataclass
class Measured:
    figures: list[Figure] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    reasons: dict[Gap, str] = field(default_factory=dict)  # Private: may hold a raw error.
    scores: dict[str, float] = field(default_factory=dict)  # By question, over its repeats.
    retries: int = 0
    short_context: bool = False  # The context left no room for the token limit.


@dataclass(slots=True)
class _Values:
    """One metric's values in one case."""

    position: int
    case: str
    group: str | None
    source: Source
    summary_deviation: float | None
    summary_count: int | None  # 0 for a summary that gave none.
    values: list[float] = field(default_factory=list)
    repeats: list[int] = field(default_factory=list)
    gpu_share: float | None = None


def measure(db: Database, runs: Sequence[RunInfo]) -> dict[str, Measured]:
    """Each run's figures and gaps, by run id."""
    measured = {run.id: Measured() for run in runs}
    ids = list(measured)
    values = _values(db, ids)
    for run in runs:
        for metric in run.recipe.metrics:
            if found := values.get((run.id, metric.name)):
                measured[run.id].figures.extend(_figures(metric, found))
        scores = values.get((run.id, "score"), ())
        measured[run.id].scores = {case.case: fmean(case.values) for case in scores}

    limits = {run.id: run.setup.sampling.max_tokens for run in runs if run.setup.sampling}
    for run_id, case, status, count, retries, context, reason in db.query(
        """SELECT run_id, case_id, status, count(*), sum(retries), min(context_tokens),
                   arg_max(detail, position)
            FROM attempts WHERE phase IN ('measure', 'warmup') AND run_id IN ?
            GROUP BY ALL ORDER BY min(position)""",
        [ids],
    ):
        measured[run_id].retries += retries
        if status not in COUNTED:
            measured[run_id].gaps.append(gap := Gap(case, status, count))
            measured[run_id].reasons[gap] = reason or ""
        elif context is not None and context <= limits.get(run_id, 0):
            measured[run_id].short_context = True

    for run_id, figures in _power(db, ids):
        measured[run_id].figures.extend(figures)
    return measured


def _values(db: Database, ids: list[str]) -> dict[tuple[str, str], list[_Values]]:
    """By run and metric, in the order of the cases. Gathered here: SQL's lists take more memory."""
    asked = db.rows('SELECT run_id, id, position, "group" FROM cases WHERE run_id IN ?', [ids])
    places = {(run_id, case): place for run_id, case, *place in asked}
    found: dict[tuple[str, str], dict[str, _Values]] = defaultdict(dict)
    for run_id, metric, case, value, repeat, source, share, *summary in db.rows(
        """SELECT run_id, metric, case_id, value, repeat, source, gpu_share,
                   summary_deviation, summary_count
            FROM counted WHERE run_id IN ?""",
        [ids],
    ):
        if (row := found[run_id, metric].get(case)) is None:
            position, group = places.get((run_id, case), (len(places), None))
            row = found[run_id, metric][case] = _Values(position, case, group, source, *summary)
        row.values.append(value)
        row.repeats.append(repeat)
        if source != row.source:
            row.source = _weakest({source, row.source})
        if share is not None:
            row.gpu_share = share if row.gpu_share is None else min(share, row.gpu_share)
    order = attrgetter("position", "case")
    return {key: sorted(rows.values(), key=order) for key, rows in found.items()}


def _power(db: Database, ids: list[str]) -> Iterator[tuple[str, list[Figure]]]:
    stretches: dict[str, dict[str, float]] = defaultdict(dict)
    for run_id, metric, value in db.query(
        "SELECT run_id, metric, value FROM measurements WHERE phase = 'power' AND run_id IN ?",
        [ids],
    ):
        stretches[run_id][metric] = value
    typed = {
        run_id: TypedWatts.model_validate_json(record)
        for run_id, record in db.query(
            "SELECT run_id, record FROM reviews WHERE kind = 'watts' AND run_id IN ? "
            "ORDER BY rowid",
            [ids],
        )
    }
    for run_id in stretches.keys() | typed.keys():
        yield run_id, power_figures(stretches[run_id], typed.get(run_id))


def _figures(metric: Metric, cases: list[_Values]) -> Iterator[Figure]:
    if metric.overall:
        yield _figure(metric, None, cases)
    if metric.interval == "wilson":
        groups: dict[str, list[_Values]] = defaultdict(list)
        for case in cases:
            if case.group:
                groups[case.group].append(case)
        for group, members in groups.items():
            yield _figure(metric, GROUP + group, members)
    if metric.per_case and shown_by_case(metric, len(cases)):
        for case in cases:
            yield _figure(metric, case.case, [case])


def _figure(metric: Metric, name: str | None, cases: list[_Values]) -> Figure:
    count = sum(len(case.values) for case in cases)
    means = [fmean(case.values) for case in cases]
    value, low, high, n = fmean(means), None, None, None
    if metric.interval == "count":
        value, n = fsum(v for case in cases for v in case.values), count
    elif metric.interval == "wilson" and name != cases[0].case:
        # Summed as fractions, so that 9 of 10 meets a threshold of 0.9.
        value, n = float(sum(map(exact, means)) / len(means)), len(cases)
        low, high = wilson(value, n)
    elif metric.interval == "range":
        low, high = min(min(c.values) for c in cases), max(max(c.values) for c in cases)
        value, n = (low + high) / 2, count
    elif metric.interval != "t":
        n = count
    elif cases[0].summary_count is not None:
        n = cases[0].summary_count or None
        low, high = t_interval(value, cases[0].summary_deviation, n or 0)
    else:
        rounds = _rounds(cases)
        n = len(rounds) or None
        low, high = t_interval(value, deviation(rounds), len(rounds))
    shares = [case.gpu_share for case in cases if case.gpu_share is not None]
    return Figure(
        metric=metric.name,
        case=name,
        value=value,
        low=low,
        high=high,
        n=n,
        source=_weakest({case.source for case in cases}),
        gpu_share=min(shares, default=None),
    )


def _rounds(cases: list[_Values]) -> list[float]:
    """The mean of each repeat that covers every case: what would differ in a rerun."""
    if len(cases) == 1:
        return cases[0].values
    by_repeat: dict[int, list[float]] = defaultdict(list)
    for case in cases:
        for repeat, value in zip(case.repeats, case.values, strict=True):
            by_repeat[repeat].append(value)
    return [fmean(values) for values in by_repeat.values() if len(values) == len(cases)]


def _weakest(sources: set[Source]) -> Source:
    doubtful: tuple[Source, ...] = ("estimated", "stream")
    return next((source for source in doubtful if source in sources), min(sources))
