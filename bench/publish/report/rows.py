"""The rows that a draft adds, updates or drops, and the reruns that confirm them."""

from collections.abc import Iterator

from bench.edition import Edition, Series
from bench.publish.corrections import full_label
from bench.publish.report.sections import ReportSection
from bench.site.text.numbers import Numbers

MAX_CASES_LISTED = 24

_numbers = Numbers("en")


def rows_section(edition: Edition, before: Edition, details: bool) -> ReportSection:
    """A summary gives a row one line, with its leading figure. The details add all the rest."""
    old_rows = {series.key: series for part in before.results for series in part.series}
    known_setups = {series.setup_id for series in before.all_series}
    lines = []
    for part in edition.results:
        section = f"{part.section}: " if part.section else ""
        for series in part.series:
            old = old_rows.pop(series.key, None)
            if old == series:
                continue
            line = f"{'~' if old else '+'} {section}{full_label(series)}"
            if old and old.setup_id != series.setup_id:
                line += _other_setup(part, old)
            figures = _figures(part, series)
            if details:
                is_same_setup = old and (old.setup, old.command) == (series.setup, series.command)
                more = figures if is_same_setup else [*_setup(series), *figures]
                lines += [line, *(f"  {text}" for text in more)]
            else:
                lines.append("; ".join([line, *figures[:1]]))
        for earlier in part.history:
            if earlier.series.setup_id not in known_setups:
                label = full_label(earlier.series)
                lines.append(f"+ {section}{label}, in the history until {earlier.replaced_on}")
                lines += [f"  {text}" for text in _setup(earlier.series) if details]
    dropped = [f"- {full_label(series)}" for series in old_rows.values()]
    return ReportSection("", [*dropped, *lines])


def confirmations_section(edition: Edition, before: Edition) -> ReportSection:
    known = {(c.series, *c.runs) for part in before.results for c in part.confirmations}
    lines = []
    for part in edition.results:
        labels = {series.key: full_label(series) for series in part.all_series}
        for rerun in part.confirmations:
            if (rerun.series, *rerun.runs) not in known:
                lines.append(
                    f"= {labels[rerun.series]}: measured again on {rerun.measured_on}, and agrees. "
                    "The published figures stay."
                )
    return ReportSection("", lines)


def _other_setup(part: Edition, old: Series) -> str:
    for earlier in part.history:
        if earlier.series.setup_id == old.setup_id:
            changed = ", ".join(earlier.changed)
            return f": another setup; the earlier figures move to the history ({changed})"
    return ": another setup"


def _setup(series: Series) -> Iterator[str]:
    setup, hardware = series.setup, series.setup.hardware
    parts = [str(series.measured_on), hardware.name and f"{hardware.name} ({hardware.origin})"]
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


def _figures(part: Edition, series: Series) -> list[str]:
    """A line for each metric: its figure for the whole run, or else those of its cases."""
    lines = []
    figures = [figure for figure in part.figures if figure.series == series.key]
    for metric in part.metrics:
        own = [figure for figure in figures if figure.metric == metric.name]
        shown = [figure for figure in own if figure.case is None] or own
        values = []
        for figure in shown[:MAX_CASES_LISTED]:
            value = _numbers.quantity(figure, metric)
            values.append(f"{value} at {figure.case}" if figure.case else value)
        if len(shown) > MAX_CASES_LISTED:
            values.append(f"and {len(shown) - MAX_CASES_LISTED} more (see --json)")
        if values:
            lines.append(f"{metric.name}: {', '.join(values)}")
    return lines
