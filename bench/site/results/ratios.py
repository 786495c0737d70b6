"""A comparison's ratios, all in the direction that its headline uses."""

from dataclasses import replace

from bench.edition import Ratio
from bench.site.results.result_set import ResultSet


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


def shown_ratios(results: ResultSet) -> list[Ratio]:
    if not is_turned_over(results):
        return results.edition.ratios
    return [
        replace(ratio, series=ratio.baseline, baseline=ratio.series, ratio=1 / ratio.ratio)
        for ratio in results.edition.ratios
    ]
