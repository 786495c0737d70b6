"""Who is ahead of whom. Anything else is "not separated", never "equal"."""

from collections.abc import Mapping
from fractions import Fraction
from itertools import combinations

from bench.analysis.figures import Figures, is_single_case
from bench.analysis.intervals import exact, holm, sign_flip_p
from bench.records import Figure, Metric

MIN_SAMPLES = 3
MIN_GAP = 0.05  # A smaller gap can come from the drift between runs.


def separated(a: Figure, b: Figure) -> bool:
    """The rule for "faster": intervals that do not overlap, and a gap of 5% or more."""
    if "busy" in (a.conditions, b.conditions):
        return False
    if min(a.n or 0, b.n or 0) < MIN_SAMPLES:
        return False
    lesser, greater = sorted((a, b), key=lambda figure: figure.value)
    if lesser.high is None or greater.low is None:
        return False
    return lesser.high < greater.low and greater.value >= lesser.value * (1 + MIN_GAP)


def headline_cases(metric: Metric, places: Mapping[str, float | None]) -> list[str | None]:
    """The cases that could stand for a run, the best first. `places` is in the axis's order.

    The whole run comes first, then the cases from `headline_from` on, then the nearest below.
    """
    start = metric.headline_from or 0
    below = [case for case, place in places.items() if place is not None and place < start]
    beyond = [case for case, place in places.items() if place is not None and place >= start]
    unplaced = [case for case, place in places.items() if place is None]
    return [None, *beyond, *reversed(below), *unplaced]


def best_first(metric: Metric, case: str | None, rows: Mapping[str, Figures]) -> list[str]:
    """The rows that have this figure. Highest first where the metric has no better end."""
    key = metric.name, case
    sign = 1 if metric.better == "lower" else -1
    names = [name for name in rows if key in rows[name]]
    return sorted(names, key=lambda name: (sign * rows[name][key].value, name))


def leaders(metric: Metric, case: str | None, rows: Mapping[str, Figures]) -> list[str]:
    """The best row, then the rows that are not separated from it."""
    order = best_first(metric, case, rows)
    if len(order) < 2:
        return order
    best, *others = order
    if metric.interval in ("t", "range"):
        key = metric.name, case
        behind = [name for name in others if separated(rows[best][key], rows[name][key])]
    elif metric.interval == "wilson":
        apart = _pairs_apart(metric, order, rows)
        behind = [name for name in others if (best, name) in apart]
    else:
        behind = []
    return [name for name in order if name not in behind]


def _pairs_apart(
    metric: Metric, names: list[str], rows: Mapping[str, Figures]
) -> set[tuple[str, str]]:
    """The pairs whose scores differ question by question, allowing for the number of pairs."""
    scores = {name: _by_question(metric, rows[name]) for name in names}
    pairs = list(combinations(names, 2))
    p_values = []
    for a, b in pairs:
        shared = [question for question in scores[a] if question in scores[b]]
        p_values.append(sign_flip_p([scores[a][q] - scores[b][q] for q in shared]))
    return {pair for pair, holds in zip(pairs, holm(p_values), strict=True) if holds}


def _by_question(metric: Metric, figures: Figures) -> dict[str | None, Fraction]:
    return {
        case: exact(figure.value)
        for (name, case), figure in figures.items()
        if name == metric.name and is_single_case(case)
    }
