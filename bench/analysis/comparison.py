"""Chosen runs side by side, if the guard allows it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from bench.analysis.figures import Figures, is_single_case, measure
from bench.analysis.guard import Fairness, check, value_of, variable
from bench.analysis.ranking import leaders
from bench.errors import BenchError, Refused
from bench.records import Figure, Metric
from bench.store.database import Database, RunInfo


class Row(NamedTuple):
    metric: Metric
    case: str | None
    figures: dict[str, Figure]  # By run, as are the ratios to the first run.
    ratios: dict[str, float]
    ahead: str | None  # The run that is separated from all the others.
    leaders: list[str]  # The best and those not separated from it; empty where no rule ranks.


@dataclass(frozen=True)
class Comparison:
    varies: str | None
    labels: dict[str, str]
    fairness: Fairness
    rows: list[Row]


def compare(db: Database, runs: list[RunInfo], varies: str | None) -> Comparison:
    if len({run.id for run in runs}) < max(2, len(runs)):
        raise BenchError("Name two or more different runs. `bench list` shows them.")
    for run in runs:
        if run.status != "complete":
            raise Refused(f"Run {run.id} is incomplete. Finish it with `bench resume {run.id}`.")
    varies = varies or variable(runs)
    fairness = check(runs, varies)
    if fairness.mismatches:
        raise Refused(
            f"These runs differ in more than {varies or 'one thing'}, which would mislead."
            + "".join(f"\n  {mismatch}" for mismatch in fairness.mismatches)
            + f"\n`bench run --like {runs[0].id}` repeats that run's setup."
        )

    metrics = {metric.name: metric for run in runs for metric in run.recipe.metrics}
    figures = {
        run: {(figure.metric, figure.case): figure for figure in results.figures}
        for run, results in measure(db, runs).items()
    }
    rows = [
        _row(metrics[name], case, figures)
        for name, case in dict.fromkeys(chain(*figures.values()))
        if not (is_single_case(case) and metrics[name].overall)
    ]
    values = [value_of(run, varies) if varies else "" for run in runs]
    labels = {
        run.id: value if values.count(value) == 1 else f"{value} {run.id}".strip()
        for run, value in zip(runs, values, strict=True)
    }
    return Comparison(varies, labels, fairness, rows)


def _row(metric: Metric, case: str | None, runs: Mapping[str, Figures]) -> Row:
    key = metric.name, case
    figures = {run: own[key] for run, own in runs.items() if key in own}
    base = figures.get(next(iter(runs)))
    ratios = {
        run: figure.value / base.value
        for run, figure in figures.items()
        if base and base.value and figure is not base and metric.unit not in ("share", "")
    }
    testable = metric.interval in ("t", "range") or (metric.interval == "wilson" and not case)
    best = leaders(metric, case, runs) if testable and metric.better and len(figures) > 1 else []
    return Row(metric, case, figures, ratios, best[0] if len(best) == 1 else None, best)
