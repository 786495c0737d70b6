"""A comparison's ratios, all in the direction that its headline uses."""

from typing import NamedTuple

from bench.site.results.result_set import ResultSet


class ShownRatio(NamedTuple):
    """The figure of `series` divided by that of `baseline`, which may have changed places."""

    series: str
    baseline: str
    metric: str
    case: str | None
    ratio: float
    separated: bool


def is_turned_over(results: ResultSet) -> bool:
    """Whether to divide by the other side, so that the side that mostly leads is on top.

    With three sides or more, all stay divided by the baseline.
    """
    ratios = results.edition.ratios
    sides = {results.series[ratio.series].label for ratio in ratios}
    if len(sides) != 1 or any(ratio.ratio <= 0 for ratio in ratios):
        return False
    findings = results.findings_by_model or results.edition.findings[:1]
    baselines = {ratio.baseline for ratio in ratios}
    led_by_baseline = sum(finding.series in baselines for finding in findings)
    return led_by_baseline > len(findings) / 2


def shown_ratios(results: ResultSet) -> list[ShownRatio]:
    is_turned, shown = is_turned_over(results), []
    for ratio in results.edition.ratios:
        top, bottom, value = ratio.series, ratio.baseline, ratio.ratio
        if is_turned:
            top, bottom, value = bottom, top, 1 / value
        shown.append(ShownRatio(top, bottom, ratio.metric, ratio.case, value, ratio.separated))
    return shown
