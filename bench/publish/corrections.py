"""What a draft would change about figures, ratios and findings that are already public."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from bench.analysis.figures import GROUP, is_group
from bench.analysis.ranking import MIN_GAP
from bench.edition import (
    Change,
    Conclusion,
    Correction,
    Edition,
    Finding,
    FindingChange,
    PublicFigure,
    PublicMetric,
    Ratio,
    RatioChange,
    Series,
    Value,
)
from bench.publish.plan.run_index import RunIndex

# A setup's id, a metric and a case. It names the same figure on every page.
FigureId = tuple[str, str, str | None]
# A row's key, a metric and a case. It names a figure within one page.
_Cell = tuple[str, str, str | None]


@dataclass
class ChangedClaims:
    """All that a draft would correct."""

    figures: list[Change] = field(default_factory=list)
    ratios: list[RatioChange] = field(default_factory=list)
    findings: list[FindingChange] = field(default_factory=list)
    keys: set[FigureId] = field(default_factory=set)  # The figures behind them.

    def __bool__(self) -> bool:
        return bool(self.figures or self.ratios)


def shown_figures(edition: Edition) -> Iterator[tuple[Series, PublicFigure]]:
    """Every figure of a page and its sections, those in the history included."""
    for part in edition.results:
        rows = {row.key: row for row in part.series}
        for figure in part.figures:
            yield rows[figure.series], figure
        for earlier in part.history:
            for figure in earlier.figures:
                yield earlier.series, figure


def shown_values(edition: Edition) -> dict[FigureId, Value]:
    """The value of every figure that a page shows or quotes."""
    values = {}
    for part in (edition, *edition.excerpts):
        for series, figure in shown_figures(part):
            values[series.setup_id, figure.metric, figure.case] = figure.as_value()
    return values


def relied_on(edition: Edition) -> set[FigureId]:
    """The figures that a page shows or quotes, and those behind the ratios that it quotes."""
    keys = set(shown_values(edition))
    for excerpt in edition.excerpts:
        for ratio in excerpt.ratios:
            keys |= _figures_behind(excerpt, ratio)
    return keys


def changed_claims(published: Edition, draft: Edition, index: RunIndex) -> ChangedClaims:
    """Compare a draft with the published page.

    A ratio or a finding counts only where a figure behind it changes. It also moves when a row is
    added or updated, and nobody was wrong then.
    """
    claims = ChangedClaims()
    for part in published.results:
        changes = _changed_figures(part, draft, index)
        claims.figures += changes
        moved = {(change.series, change.metric.name, change.case) for change in changes}
        if moved:
            claims.ratios += _changed_ratios(part, draft, moved)
            claims.findings += _changed_findings(part, draft, moved)
    for old in published.excerpts:
        for new in draft.excerpts:
            if old.page == new.page:
                _add_changed_quotes(claims, old, new, index)
    claims.keys |= {(change.setup_id, change.metric.name, change.case) for change in claims.figures}
    return claims


def _changed_figures(part: Edition, draft: Edition, index: RunIndex) -> list[Change]:
    """The published figures that the draft alters or drops.

    Figures are matched by setup, so one that moves into the history unaltered is no change,
    unless a mere rerun has taken its place.
    """
    drafted = {(s.setup_id, f.metric, f.case): f.as_value() for s, f in shown_figures(draft)}
    metrics = {metric.name: metric for metric in part.metrics}
    totalled = {figure.metric for figure in part.figures if figure.case is None}
    reruns = _rerun_setups(part, draft, index)
    changes = []
    for series, figure in shown_figures(part):
        # The figure under its own setup, and under that of a rerun which was recorded otherwise.
        successors: dict[str, Value | None] = {}
        for setup in (series.setup_id, reruns.get(series.setup_id)):
            if setup is not None and (setup, figure.metric, figure.case) in drafted:
                successors[setup] = drafted[setup, figure.metric, figure.case]
        if not successors:
            successors[series.setup_id] = None  # It is removed.

        old, metric = figure.as_value(), metrics[figure.metric]
        is_detail = figure.case is not None and figure.metric in totalled
        for setup, new in successors.items():
            if new != old:
                change = Change(
                    series=series.key,
                    setup_id=setup,
                    label=full_label(series),
                    metric=metric,
                    case=figure.case,
                    old=old,
                    new=new,
                    minor=_is_minor(metric, old, new, is_detail),
                )
                changes.append(change)
    return changes


def _is_minor(metric: PublicMetric, old: Value, new: Value | None, is_detail: bool) -> bool:
    """Whether a change is noise. `is_detail` marks one case of a metric that has a total too."""
    if new is None:
        return False
    if metric.interval in ("wilson", "count"):
        return new.value == old.value
    if is_detail or _is_close(old.value, new.value):
        return True
    if old.low is None or old.high is None or new.low is None or new.high is None:
        return False
    return old.low <= new.high and new.low <= old.high


def _is_close(first: float, second: float) -> bool:
    return abs(first - second) <= MIN_GAP * min(abs(first), abs(second))


def _rerun_setups(part: Edition, draft: Edition, index: RunIndex) -> dict[str, str]:
    """Map a published setup's id to that of its newest rerun, if that was recorded otherwise."""
    published = {series.key: series for series in part.series}
    reruns = {}
    for drafted in draft.results:
        for new in (*(earlier.series for earlier in drafted.history), *drafted.series):
            old = published.get(new.key)
            if old and index.is_rerun(old.runs[0], new.runs[0]):
                reruns[old.setup_id] = new.setup_id
    return reruns


def _changed_ratios(part: Edition, draft: Edition, moved: set[_Cell]) -> Iterator[RatioChange]:
    drafted = {_ratio_key(ratio): ratio for section in draft.results for ratio in section.ratios}
    for old in part.ratios:
        new = drafted.get(_ratio_key(old))
        behind = {(row, old.metric, old.case) for row in (old.series, old.baseline)}
        if new != old and behind & moved:
            yield _ratio_change(part, old, new)


def _ratio_key(ratio: Ratio) -> tuple[str | None, ...]:
    return ratio.series, ratio.baseline, ratio.metric, ratio.case


def _ratio_change(part: Edition, old: Ratio, new: Ratio | None) -> RatioChange:
    rows = {series.key: series for series in part.series}
    is_minor = False
    if new and new.separated == old.separated:
        is_minor = _is_close(old.ratio, new.ratio)
    return RatioChange(
        series=old.series,
        label=full_label(rows[old.series]),
        baseline_label=rows[old.baseline].label,
        metric=next(metric for metric in part.metrics if metric.name == old.metric),
        case=old.case,
        old=old.ratio,
        new=new.ratio if new else None,
        minor=is_minor,
    )


def _figures_behind(part: Edition, ratio: Ratio) -> set[FigureId]:
    rows = [series for series in part.series if series.key in (ratio.series, ratio.baseline)]
    return {(series.setup_id, ratio.metric, ratio.case) for series in rows}


def _changed_findings(part: Edition, draft: Edition, moved: set[_Cell]) -> Iterator[FindingChange]:
    rows = {series.key: series for series in part.series}
    successor = next((new for new in draft.results if new.section == part.section), None)
    for finding in part.findings:
        group = rows[finding.series].group
        in_group = [key for key, series in rows.items() if series.group == group]
        if not any((key, finding.metric, finding.case) in moved for key in in_group):
            continue
        old = _conclusion(part, finding)
        new = _conclusion_about(successor, finding, group) if successor else None
        if new is None or not _is_same_conclusion(old, new):
            metric = next(metric for metric in part.metrics if metric.name == finding.metric)
            yield FindingChange(metric=metric, case=finding.case, group=group, old=old, new=new)


def _is_same_conclusion(old: Conclusion, new: Conclusion) -> bool:
    """The order of the other rows is no part of it."""
    return old.key == new.key and old.label == new.label and set(old.others) == set(new.others)


def _conclusion_about(part: Edition, old: Finding, group: str | None) -> Conclusion | None:
    """What `part` concludes about the same metric and rows as an old finding."""
    in_group = {series.key for series in part.series if series.group == group}
    about = [f for f in part.findings if f.metric == old.metric and f.series in in_group]
    about = [finding for finding in about if finding.among_alike == old.among_alike]
    if old.among_alike:
        about = [f for f in about if old.series in (f.series, *f.others)]
    return _conclusion(part, about[0]) if about else None


def _conclusion(part: Edition, finding: Finding) -> Conclusion:
    labels = {series.key: series.label for series in part.series}
    others = [labels[key] for key in finding.others]
    return Conclusion(key=finding.key, label=labels[finding.series], others=others)


def _add_changed_quotes(claims: ChangedClaims, old: Edition, new: Edition, index: RunIndex) -> None:
    """Add what is altered among the quotes from another page. A quote may be dropped freely."""
    claims.figures += [change for change in _changed_figures(old, new, index) if change.new]
    drafted = {_ratio_key(ratio): ratio for ratio in new.ratios}
    for ratio in old.ratios:
        successor = drafted.get(_ratio_key(ratio), ratio)
        if successor.ratio != ratio.ratio:
            claims.ratios.append(_ratio_change(old, ratio, successor))
            claims.keys |= _figures_behind(old, ratio) | _figures_behind(new, successor)


def number_groups(changes: list[Change]) -> list[Change]:
    """Put numbers in place of the names of question groups, which are a set's own words."""
    groups = dict.fromkeys(change.case for change in changes if is_group(change.case))
    numbers = {group: f"{GROUP}#{number}" for number, group in enumerate(groups, start=1)}
    return [replace(change, case=numbers.get(change.case, change.case)) for change in changes]


def number_groups_in(record: list[Correction]) -> list[Correction]:
    return [replace(entry, changes=number_groups(entry.changes)) for entry in record]


def full_label(series: Series) -> str:
    return f"{series.group}, {series.label}" if series.group else series.label
