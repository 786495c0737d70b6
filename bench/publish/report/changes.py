"""What a draft would correct, with what really moved first."""

from bench.edition import (
    Change,
    Conclusion,
    Edition,
    FindingChange,
    PublicMetric,
    RatioChange,
    Value,
)
from bench.publish.corrections import ChangedClaims
from bench.publish.report.sections import ReportSection
from bench.site.text.numbers import Numbers

_numbers = Numbers("en")
_CONCLUSIONS = {
    "only": "{label} alone",
    "ahead": "{label} is ahead",
    "not_separated": "{label} is not separated from {others}",
    "spread": "{label} is highest",
}


def changes_section(changes: ChangedClaims, edition: Edition) -> ReportSection:
    leading = {(f.metric, f.case) for part in edition.results for f in part.findings}

    def leading_first(change: Change | RatioChange) -> bool:
        return (change.metric.name, change.case) not in leading

    figures = [_figure(c) for c in sorted(changes.figures, key=leading_first) if not c.minor]
    ratios = [_ratio(c) for c in sorted(changes.ratios, key=leading_first) if not c.minor]
    findings = [_finding(change) for change in changes.findings]
    minor = [_figure(change) for change in changes.figures if change.minor]
    minor += [_ratio(change) for change in changes.ratios if change.minor]
    # One of each kind comes first, so that a summary has them all.
    moved = [*findings[:1], *figures[:1], *ratios[:1], *findings[1:], *figures[1:], *ratios[1:]]
    in_summary = min(len(moved), 6) or 3
    return ReportSection("Published figures that change:", [*moved, *minor], in_summary)


def _measure(metric: PublicMetric, case: str | None) -> str:
    return f"{metric.name} at {case}" if case else metric.name


def _figure(change: Change) -> str:
    old, new, metric = change.old, change.new, change.metric
    if new is None:
        before, after = _numbers.quantity(old, metric), "removed"
    elif new.value == old.value:
        before, after = _with_interval(old), _with_interval(new)
    else:
        more = _numbers.places_to_differ(old, new, metric)
        before, after = _numbers.quantity(old, metric, more), _numbers.quantity(new, metric, more)
    return f"{change.label}, {_measure(metric, change.case)}: {before} -> {after}"


def _with_interval(value: Value) -> str:
    bounds = "" if value.low is None else f"{value.low:g} to {value.high:g}, "
    return f"{value.value:g} ({bounds}n={value.n})"


def _ratio(change: RatioChange) -> str:
    after = "removed" if change.new is None else _numbers.times(change.new)
    what = f"{change.label} against {change.baseline_label}, {_measure(change.metric, change.case)}"
    return f"{what}: {_numbers.times(change.old)} -> {after}"


def _finding(change: FindingChange) -> str:
    what = ", ".join(filter(None, [change.group, _measure(change.metric, change.case)]))
    after = _conclusion(change.new) if change.new else "removed"
    return f"Finding on {what}: {_conclusion(change.old)} -> {after}"


def _conclusion(conclusion: Conclusion) -> str:
    sentence = _CONCLUSIONS.get(conclusion.key, "no winner")
    return sentence.format(label=conclusion.label, others=", ".join(conclusion.others))
