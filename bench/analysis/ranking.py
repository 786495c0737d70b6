"""Who is ahead of whom. Anything else is "not separated", never "equal"."""

from collections.abc import Mapping
from fractions import Fraction
from itertools import combinations, compress

from bench.analysis.figures import Figures, is_single_case
from bench.analysis.intervals import exact, holm, sign_flip_p
from bench.records import Figure, Metric

MIN_SAMPLES = 3
MIN_GAP = 0.05  # Samples from one run cannot show the drift between runs.


def separated(a: Figure, b: Figure) -> bool:
    """The rule for "faster": intervals that do not overlap, and a gap of 5% or more."""
    lesser, greater = sorted((a, b), key=lambda figure: figure.value)
    if lesser.high is None or greater.low is None or min(a.n or 0, b.n or 0) < MIN_SAMPLES:
        return False
    return lesser.high < greater.low and greater.value >= lesser.value * (1 + MIN_GAP)


def best_first(metric: Metric, case: str | None, rows: Mapping[str, Figures]) -> list[str]:
    """The rows that have this figure. Highest first where the metric has no better end."""
    key, sign = (metric.name, case), 1 if metric.better == "lower" else -1
    having = (name for name in rows if key in rows[name])
    return sorted(having, key=lambda name: (sign * rows[name][key].value, name))


def leaders(metric: Metric, case: str | None, rows: Mapping[str, Figures]) -> list[str]:
    """The best row, then the rows that are not separated from it."""
    order = best_first(metric, case, rows)
    pairs = list(combinations(order, 2))
    if metric.interval in ("t", "range"):
        key = metric.name, case
        apart = [separated(rows[a][key], rows[b][key]) for a, b in pairs]
    elif metric.interval == "wilson":  # Question by question, corrected for the number of pairs.
        shares = {name: _by_question(metric, rows[name]) for name in order}
        differences = (
            [shares[a][q] - shares[b][q] for q in shares[a] if q in shares[b]] for a, b in pairs
        )
        apart = holm(list(map(sign_flip_p, differences)))
    else:
        return order
    behind = {b for a, b in compress(pairs, apart) if a == order[0]}
    return [name for name in order if name not in behind]


def _by_question(metric: Metric, figures: Figures) -> dict[str | None, Fraction]:
    return {
        case: exact(figure.value)
        for (name, case), figure in figures.items()
        if name == metric.name and is_single_case(case)
    }
