"""Chosen runs side by side, if the guard allows it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from bench.analysis import guard
from bench.analysis.figures import Figures, is_single_case, measure
from bench.analysis.ranking import leaders
from bench.catalog.metrics import POWER_METRICS
from bench.errors import BenchError, Refused
from bench.records import Figure, Metric
from bench.store.database import Database, RunInfo


class ComparedFigure(NamedTuple):
    """One metric in one case, across the runs."""

    metric: Metric
    case: str | None
    figures: dict[str, Figure]  # By run.
    ratios: dict[str, float]  # By run, to the first run.
    ahead: str | None  # The run that is separated from all the others.
    leaders: list[str]  # The best and those not separated from it. Empty where none is ranked.


@dataclass(frozen=True)
class Comparison:
    varies: str | None
    labels: dict[str, str]  # By run.
    fairness: guard.Fairness
    rows: list[ComparedFigure]


def compare(db: Database, runs: list[RunInfo], varies: str | None) -> Comparison:
    """Compare runs against the first. Raises `Refused` if they differ in more than `varies`."""
    if len(runs) < 2 or len({run.id for run in runs}) < len(runs):
        raise BenchError("Name two or more different runs. `bench list` shows them.")
    for run in runs:
        if run.status != "complete":
            raise Refused(f"Run {run.id} is incomplete. Finish it with `bench resume {run.id}`.")
    varies = varies or guard.variable(runs)
    fairness = guard.check(runs, varies)
    if fairness.mismatches:
        lines = [f"These runs differ in more than {varies or 'one thing'}, which would mislead."]
        lines += [f"  {mismatch}" for mismatch in fairness.mismatches]
        lines.append(f"`bench run --like {runs[0].id}` repeats that run's setup.")
        raise Refused("\n".join(lines))

    metrics = {metric.name: metric for metric in POWER_METRICS}
    for run in runs:
        metrics |= {metric.name: metric for metric in run.recipe.metrics}
    measured = measure(db, runs)
    figures: dict[str, Figures] = {}
    for run in runs:
        figures[run.id] = {(f.metric, f.case): f for f in measured[run.id].figures}
    ranked = not guard.from_unknown_machines(runs)
    rows = []
    for name, case in dict.fromkeys(key for own in figures.values() for key in own):
        metric = metrics[name]
        if not (metric.overall and is_single_case(case)):
            rows.append(_compare_figure(metric, case, figures, ranked))
    return Comparison(varies, _labels(runs, varies), fairness, rows)


def _labels(runs: list[RunInfo], varies: str | None) -> dict[str, str]:
    """Each run's value of the variable, with its id where another run has the same."""
    values = [guard.value_of(run, varies) if varies else "" for run in runs]
    labels = {}
    for run, value in zip(runs, values, strict=True):
        labels[run.id] = value if values.count(value) == 1 else f"{value} {run.id}".strip()
    return labels


def _compare_figure(
    metric: Metric, case: str | None, runs: Mapping[str, Figures], ranked: bool
) -> ComparedFigure:
    key = metric.name, case
    figures = {run: own[key] for run, own in runs.items() if key in own}

    first_run, *other_runs = runs
    baseline = figures.get(first_run)
    ratios = {}
    if baseline and baseline.value and metric.unit not in ("share", ""):
        ratios = {run: figures[run].value / baseline.value for run in other_runs if run in figures}

    has_test = metric.interval in ("t", "range") or (metric.interval == "wilson" and not case)
    best = []
    if ranked and has_test and metric.better and len(figures) > 1:
        best = leaders(metric, case, runs)
    ahead = best[0] if len(best) == 1 else None
    return ComparedFigure(metric, case, figures, ratios, ahead, best)
