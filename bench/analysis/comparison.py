"""Chosen runs side by side, if the guard allows it."""

from dataclasses import dataclass
from typing import NamedTuple

from bench.analysis.figures import GROUP, measure
from bench.analysis.guard import Fairness, check, value_of, variable
from bench.analysis.ranking import rank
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

    measured = measure(db, runs)
    metrics = {metric.name: metric for run in runs for metric in run.recipe.metrics}
    table: dict[tuple[str, str | None], dict[str, Figure]] = {}
    for run in runs:
        for figure in measured[run.id].figures:
            one_question = figure.case is not None and not figure.case.startswith(GROUP)
            if not (one_question and metrics[figure.metric].overall):
                table.setdefault((figure.metric, figure.case), {})[run.id] = figure

    rows = []
    for (name, case), figures in table.items():
        metric, base = metrics[name], figures.get(runs[0].id)
        ratios = {
            run: figure.value / base.value
            for run, figure in figures.items()
            if base and base.value and figure is not base and metric.unit not in ("share", "")
        }
        by_question = {run: measured[run].by_question(name) for run in figures}
        testable = metric.interval in ("t", "range") or (metric.interval == "wilson" and not case)
        ranked = testable and metric.better is not None and len(figures) > 1
        ranking = rank(metric, figures, by_question if case is None else None)
        leaders = [ranking.order[0], *ranking.tied_with(ranking.order[0])] if ranked else []
        ahead = leaders[0] if len(leaders) == 1 else None
        rows.append(Row(metric, case, figures, ratios, ahead, leaders))

    values = [value_of(run, varies) if varies else "" for run in runs]
    labels = {
        run.id: value if values.count(value) == 1 else f"{value} {run.id}".strip()
        for run, value in zip(runs, values, strict=True)
    }
    return Comparison(varies, labels, fairness, rows)
