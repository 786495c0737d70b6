"""What the statistics let a page say, and the ratios to its baseline."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from bench.analysis.figures import Figures
from bench.analysis.ranking import best_first, leaders, separated
from bench.edition import Case, Finding, Ratio
from bench.records import Metric

Rows = Mapping[str, Figures]  # By series.

_DECODE, _PREFILL = "decode_tokens_per_s", "prefill_tokens_per_s"
_STEADY_TOKENS = 512  # llama-bench's own default.


def headlines(metrics: Sequence[Metric], *, timed: bool, varies: str) -> list[Metric]:
    """The metrics that get a finding, the leading one first."""
    scores = [metric.name for metric in metrics if metric.interval == "wilson"]
    quality = sorted(scores, key=lambda name: name != "score")
    names = quality or ["output_tokens", "seconds_per_answer"]
    if timed:
        names = [_DECODE, _PREFILL, "joules_per_token"]
    elif varies == "gpu":  # A card changes how fast a model answers, not how well.
        names = [_DECODE, *names]
    known = {metric.name: metric for metric in metrics}
    return [known[name] for name in names if name in known] or [*metrics[:1]]


def findings(metrics: Sequence[Metric], cases: Sequence[Case], rows: Rows) -> Iterator[Finding]:
    """One for each metric, at the first case that the most rows have: the shortest prompt."""
    for metric in metrics:
        preferred = cases
        if metric.name == _PREFILL:  # Shorter prompts time mostly overhead.
            preferred = sorted(cases, key=lambda case: (case.tokens or 0) < _STEADY_TOKENS)
        order = [None, *(case.id for case in preferred)]
        counts = Counter({c: sum((metric.name, c) in row for row in rows.values()) for c in order})
        case, most = counts.most_common(1)[0]
        if most:
            yield _finding(metric, case, rows)


def _finding(metric: Metric, case: str | None, rows: Rows) -> Finding:
    best, *others = best_first(metric, case, rows)
    finding = partial(Finding, metric=metric.name, case=case, series=best)
    if not others:
        return finding(key="only")
    if metric.better is None:
        return finding(key="spread", others=others[-1:])
    if tied := leaders(metric, case, rows)[1:]:
        return finding(key="not_separated", others=tied)
    return finding(key="ahead", others=others)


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
