"""What the statistics let a page say, and the ratios to its baseline."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from bench.analysis.figures import GROUP
from bench.analysis.ranking import rank, separated
from bench.edition import Case, Finding, Ratio
from bench.records import Figure, Metric

Figures = Mapping[tuple[str, str | None], Figure]  # By metric and case.
Rows = Mapping[str, Figures]  # By series.

_SPEEDS = ("decode_tokens_per_s", "prefill_tokens_per_s")
_UNSCORED = ("output_tokens", "seconds_per_answer")
_ENERGY = ("joules_per_token",)
_STEADY_TOKENS = 512  # llama-bench's own default.


def headlines(metrics: Sequence[Metric], *, timed: bool, varies: str) -> list[Metric]:
    """The metrics that get a finding, the leading one first."""
    scores = [metric.name for metric in metrics if metric.interval == "wilson"]
    quality = sorted(scores, key=lambda name: name != "score") or _UNSCORED
    if timed:
        names = [*_SPEEDS, *_ENERGY]
    else:  # A card changes how fast a model answers, not how well.
        names = [_SPEEDS[0], *quality] if varies == "gpu" else [*quality]
    known = {metric.name: metric for metric in metrics}
    return [known[name] for name in names if name in known] or [*metrics[:1]]


def findings(metrics: Sequence[Metric], cases: Sequence[Case], rows: Rows) -> Iterator[Finding]:
    for metric in metrics:
        # The first case, which is the shortest prompt, of those that the most rows have.
        order = [None, *(case.id for case in cases)]
        if metric.name == _SPEEDS[1]:  # Shorter prompts time mostly overhead.
            order[1:] = [
                c.id for c in sorted(cases, key=lambda c: (c.tokens or 0) < _STEADY_TOKENS)
            ]
        counts = Counter({c: sum((metric.name, c) in row for row in rows.values()) for c in order})
        case, most = counts.most_common(1)[0]
        if most:
            yield _finding(metric, case, rows)


def _finding(metric: Metric, case: str | None, rows: Rows) -> Finding:
    figures = {
        key: row[metric.name, case] for key, row in rows.items() if (metric.name, case) in row
    }
    ranking = rank(metric, figures, {key: _by_question(metric, rows[key]) for key in figures})
    best, *others = ranking.order
    about = {"metric": metric.name, "case": case, "series": best}
    if not others:
        return Finding(key="only", **about)
    if metric.better is None:
        return Finding(key="spread", others=others[-1:], **about)
    if tied := ranking.tied_with(best):
        return Finding(key="not_separated", others=tied, **about)
    return Finding(key="ahead", others=others, **about)


def _by_question(metric: Metric, figures: Figures) -> dict[str, float]:
    return {
        case: figure.value
        for (name, case), figure in figures.items()
        if name == metric.name and case is not None and not case.startswith(GROUP)
    }


def ratios(metrics: Sequence[Metric], rows: Rows, *, by_case: bool) -> Iterator[Ratio]:
    """Against the first row."""
    rated = {m.name for m in metrics if m.better and m.interval in ("t", "range")}
    baseline, *others = rows
    for series in others:
        for (metric, case), figure in rows[series].items():
            base = rows[baseline].get((metric, case))
            if metric in rated and (by_case or case is None) and base and base.value > 0:
                yield Ratio(
                    series=series,
                    baseline=baseline,
                    metric=metric,
                    case=case,
                    ratio=rounded(figure.value / base.value),
                    separated=separated(figure, base),
                )


def rounded(number: float) -> float:
    """Far finer than any measurement, yet the last bit of a sum is no correction."""
    return float(f"{number:.10g}")
