"""What a draft would change about numbers that are already public."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bench.analysis.figures import GROUP, is_group
from bench.edition import Change, Correction, Edition, Figure, Series, Value
from bench.publish.plan.run_index import is_rerun
from bench.publish.shelf import sha256
from bench.store.database import RunInfo


def shown_figures(edition: Edition) -> Iterator[tuple[Series, Figure]]:
    """Every figure on a page, those in its history included."""
    series = {row.key: row for row in edition.series}
    for figure in edition.figures:
        yield series[figure.series], figure
    for earlier in edition.history:
        for figure in earlier.figures:
            yield earlier.series, figure


def changes(published: Edition, draft: Edition, runs: Mapping[str, RunInfo]) -> list[Change]:
    """The published figures that the draft alters or drops.

    Figures are matched by setup, so one that moves into the history unaltered is no change,
    unless a mere rerun has taken its place.
    """
    drafted = {(s.setup_id, f.metric, f.case): _value(f) for s, f in shown_figures(draft)}
    metrics = {metric.name: metric for metric in published.metrics}
    reruns = _reruns(published, draft, runs)
    found = []
    for series, figure in shown_figures(published):
        successors: dict[str, Value | None] = {
            setup: drafted[setup, figure.metric, figure.case]
            for setup in (series.setup_id, reruns.get(series.setup_id, series.setup_id))
            if (setup, figure.metric, figure.case) in drafted
        }
        found += [
            Change(
                series=series.key,
                setup_id=setup,
                label=full_label(series),
                metric=metrics[figure.metric],
                case=figure.case,
                old=_value(figure),
                new=new,
            )
            for setup, new in (successors or {series.setup_id: None}).items()
            if new != _value(figure)
        ]
    return found


def _reruns(published: Edition, draft: Edition, runs: Mapping[str, RunInfo]) -> dict[str, str]:
    """For a row's published setup, the newest that is the same one recorded a little otherwise."""
    rows = {series.key: series for series in published.series}
    return {
        old.setup_id: new.setup_id
        for new in (*(earlier.series for earlier in draft.history), *draft.series)
        if (old := rows.get(new.key))
        and old.runs[0] in runs
        and is_rerun(runs[old.runs[0]], runs[new.runs[0]])
    }


def carried_over(published: Edition) -> list[Correction]:
    """The corrections that every later edition keeps. A withdrawal becomes one of them."""
    record = list(published.corrections)
    if notice := published.withdrawal:
        name = sha256(f"{published.page}{notice.at}")[:12]
        record.append(Correction(id=name, at=notice.at, reason=notice.reason, withdrawn=True))
    return record


def number_groups(changes: list[Change]) -> list[Change]:
    """With numbers in place of the names of question groups, which are a set's own words."""
    groups = dict.fromkeys(change.case for change in changes if is_group(change.case))
    numbers = {group: f"{GROUP}#{number}" for number, group in enumerate(groups, start=1)}
    return [replace(c, case=numbers.get(c.case, c.case)) for c in changes]


def number_groups_in(record: list[Correction]) -> list[Correction]:
    return [replace(c, changes=number_groups(c.changes)) for c in record]


def without_groups(edition: Edition) -> Edition:
    """A group's figures follow from those of its questions, which stay."""

    def ungrouped(figures: list[Figure]) -> list[Figure]:
        return [figure for figure in figures if not is_group(figure.case)]

    return edition.model_copy(
        update={
            "figures": ungrouped(edition.figures),
            "history": [replace(past, figures=ungrouped(past.figures)) for past in edition.history],
            "corrections": number_groups_in(edition.corrections),
        }
    )


def full_label(series: Series) -> str:
    return f"{series.group}, {series.label}" if series.group else series.label


def _value(figure: Figure) -> Value:
    return Value(value=figure.value, low=figure.low, high=figure.high, n=figure.n)
