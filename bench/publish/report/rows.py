"""The rows that a draft adds, updates or drops, and the reruns that confirm them."""

from collections.abc import Iterator
from dataclasses import replace

from bench.edition import Edition, PublicFigure, PublicMetric, Series
from bench.publish.corrections import full_label
from bench.publish.report.sections import ReportSection
from bench.site.text.numbers import Numbers

MAX_CASES_LISTED = 24

_numbers = Numbers("en")


def section_prefix(part: Edition) -> str:
    return f"{part.section}: " if part.section else ""


def rows_section(edition: Edition, before: Edition, details: bool) -> ReportSection:
    """A summary gives a row one line, with its leading figure. The details add all the rest."""
    if edition.sections and not before.all_series and not details:  # Its findings say more.
        labels = [full_label(series) for series in edition.all_series]
        return ReportSection("", [f"+ {len(labels)} rows: {', '.join(dict.fromkeys(labels))}"])
    old_rows = {series.key: series for part in before.results for series in part.series}
    known_setups = {series.setup_id for series in before.all_series}
    lines: list[str] = []
    new_names: list[str] = []
    for part in edition.results:
        for series in part.series:
            old = old_rows.pop(series.key, None)
            if old:
                new_names += _new_names(old, series)
            if old is None or _without_names(old) != _without_names(series):
                lines += _row(part, series, old, details)
        for earlier in part.history:
            if earlier.series.setup_id not in known_setups:
                label = section_prefix(part) + full_label(earlier.series)
                lines.append(f"+ {label}, in the history until {earlier.replaced_on}")
                lines += [f"  {text}" for text in _setup(earlier.series) if details]
    dropped = [f"- {full_label(series)}" for series in old_rows.values()]
    return ReportSection("", [*dropped, *dict.fromkeys(new_names), *lines])


def confirmations_section(edition: Edition, before: Edition) -> ReportSection:
    known = {(c.series, *c.runs) for part in before.results for c in part.confirmations}
    lines = []
    for part in edition.results:
        labels = {row.key: section_prefix(part) + full_label(row) for row in part.all_series}
        for rerun in part.confirmations:
            if (rerun.series, *rerun.runs) not in known:
                lines.append(
                    f"= {labels[rerun.series]}: measured again on {rerun.measured_on}, and agrees. "
                    "The published figures stay."
                )
    return ReportSection("", lines)


def _row(part: Edition, series: Series, old: Series | None, details: bool) -> list[str]:
    line = f"{'~' if old else '+'} {section_prefix(part)}{full_label(series)}"
    if old and old.setup_id != series.setup_id:
        line += _other_setup(part, old)
    if not details:
        return [line + _leading_figure(part, series)]
    more = _figures(part, series)
    if old is None or (old.setup, old.command) != (series.setup, series.command):
        more = [*_setup(series), *more]
    return [line, *(f"  {text}" for text in more)]


def _new_names(old: Series, new: Series) -> Iterator[str]:
    pairs = [(old.setup.model, new.setup.model), (old.setup.hardware, new.setup.hardware)]
    for before, after in pairs:
        if before and after and before.display_name != after.display_name:
            yield f"~ {after.name} is shown as {after.display_name or after.name}"


def _without_names(series: Series) -> Series:
    """A row without its display names, and without what it only gets from the rows beside it."""
    model, hardware = series.setup.model, series.setup.hardware
    setup = replace(
        series.setup,
        model=model and replace(model, display_name=None),
        hardware=replace(hardware, display_name=None),
    )
    return replace(series, setup=setup, label="", group=None, differs={})


def _other_setup(part: Edition, old: Series) -> str:
    for earlier in part.history:
        if earlier.series.setup_id == old.setup_id:
            changed = ", ".join(earlier.changed)
            return f": another setup; the earlier figures move to the history ({changed})"
    return ": another setup"


def _setup(series: Series) -> Iterator[str]:
    setup, hardware = series.setup, series.setup.hardware
    card = hardware.display_name or hardware.name
    parts = [str(series.measured_on), card and f"{card} ({hardware.origin})"]
    engine = setup.engine and f"{setup.engine} {setup.engine_version or '(version unknown)'}"
    yield ", ".join(filter(None, [*parts, hardware.cpu, hardware.os, engine, setup.judge]))
    if model := setup.model:
        # Ollama names a file by its hash, which follows anyway.
        files = [file.name for file in model.files if file.name != f"sha256-{model.sha256}"]
        yield ", ".join(filter(None, [*files, f"sha256 {model.sha256 or 'unknown'}", model.source]))
    pairs = [f"{key}={value}" for key, value in (setup.settings | setup.labels).items() if value]
    if pairs:
        yield " ".join(pairs)
    if series.command:
        yield series.command


def _leading_figure(part: Edition, series: Series) -> str:
    """The figure that the page's first finding is about, or else the first that the row has."""
    metrics = {metric.name: metric for metric in part.metrics}
    own = {(f.metric, f.case): f for f in part.figures if f.series == series.key}
    for name, case in [*((finding.metric, finding.case) for finding in part.findings), *own]:
        if (name, case) in own:
            return f"; {name}: {_value(own[name, case], metrics[name])}"
    return ""


def _value(figure: PublicFigure, metric: PublicMetric) -> str:
    value = _numbers.quantity(figure, metric)
    return f"{value} at {figure.case}" if figure.case else value


def _figures(part: Edition, series: Series) -> list[str]:
    """A line for each metric: its figure for the whole run, or else those of its cases."""
    lines = []
    figures = [figure for figure in part.figures if figure.series == series.key]
    for metric in part.metrics:
        own = [figure for figure in figures if figure.metric == metric.name]
        shown = [figure for figure in own if figure.case is None] or own
        values = [_value(figure, metric) for figure in shown[:MAX_CASES_LISTED]]
        if len(shown) > MAX_CASES_LISTED:
            values.append(f"and {len(shown) - MAX_CASES_LISTED} more (see --json)")
        if values:
            lines.append(f"{metric.name}: {', '.join(values)}")
    return lines
