"""What a draft would change about numbers that are already public."""

from collections.abc import Iterator

from bench.edition import Change, Edition, Figure, Series, Value


def shown_figures(edition: Edition) -> Iterator[tuple[Series, Figure]]:
    """Every figure on a page, those in its history included."""
    series = {row.key: row for row in edition.series}
    for figure in edition.figures:
        yield series[figure.series], figure
    for earlier in edition.history:
        for figure in earlier.figures:
            yield earlier.series, figure


def changes(published: Edition, draft: Edition) -> list[Change]:
    """The published figures that the draft alters or drops.

    Figures are matched by setup, so one that moves into the history unaltered is no change.
    """
    drafted = {(s.setup_id, f.metric, f.case): f for s, f in shown_figures(draft)}
    metrics = {metric.name: metric for metric in published.metrics}
    found = []
    for series, figure in shown_figures(published):
        successor = drafted.get((series.setup_id, figure.metric, figure.case))
        old, new = _value(figure), _value(successor) if successor else None
        if old != new:
            found.append(
                Change(
                    series=series.key,
                    setup_id=series.setup_id,
                    label=full_label(series),
                    metric=metrics[figure.metric],
                    case=figure.case,
                    old=old,
                    new=new,
                )
            )
    return found


def full_label(series: Series) -> str:
    return f"{series.group}, {series.label}" if series.group else series.label


def _value(figure: Figure) -> Value:
    return Value(value=figure.value, low=figure.low, high=figure.high, n=figure.n)
