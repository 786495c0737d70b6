"""Who is ahead of whom. Anything else is "not separated", never "equal"."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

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


@dataclass(frozen=True)
class Ranking:
    order: list[str]  # Best first; highest first where the metric has no better end.
    pairs: set[tuple[str, str]]  # The separated pairs, each in that order.

    def tied_with(self, name: str) -> list[str]:
        return [
            other
            for other in self.order
            if other != name and not {(name, other), (other, name)} & self.pairs
        ]


def rank(
    metric: Metric,
    figures: Mapping[str, Figure],
    scores: Mapping[str, Mapping[str, float]] | None = None,
) -> Ranking:
    """Order one figure of several series. A share also needs each series' values by question."""
    sign = 1 if metric.better == "lower" else -1
    order = sorted(figures, key=lambda name: (sign * figures[name].value, name))
    pairs = list(combinations(order, 2))
    if metric.interval in ("t", "range"):
        return Ranking(order, {(a, b) for a, b in pairs if separated(figures[a], figures[b])})
    if metric.interval != "wilson" or scores is None:
        return Ranking(order, set())
    shares = {name: {q: exact(share) for q, share in scores[name].items()} for name in order}
    p_values = [
        sign_flip_p([shares[a][q] - shares[b][q] for q in shares[a] if q in shares[b]])
        for a, b in pairs
    ]
    return Ranking(order, {p for p, holds in zip(pairs, holm(p_values), strict=True) if holds})
