"""The text in an edition that people or models wrote, as against bench's own words."""

from collections.abc import Iterator

from bench.edition import Edition, Series


def typed_text(edition: Edition) -> Iterator[str]:
    """What the owner typed: notes, reasons, labels, settings and names."""
    for note in edition.notes:
        yield note.title or ""
        yield note.markdown
    for correction in edition.corrections:
        yield correction.reason
    if edition.withdrawal:
        yield edition.withdrawal.reason
    if edition.approval:
        yield edition.approval.by
    for part in edition.results:
        for series in part.all_series:
            yield from _typed_in_row(series)
        for answer in part.answers:
            yield answer.reason or ""
            yield answer.reviewed_by or ""


def free_text(edition: Edition) -> Iterator[str]:
    """What the owner typed, and what came from test sets, engines and models."""
    yield edition.page
    yield from typed_text(edition)
    for part in edition.results:
        for series in part.all_series:
            setup = series.setup
            yield from (series.label, setup.hardware.name, setup.target or "", setup.judge or "")
            yield from (value or "" for value in setup.settings.values())
            yield from (file.name for file in (setup.model.files if setup.model else ()))
        for case in part.cases:
            yield from (case.question or "", case.group or "")
        for answer in part.answers:
            yield from (answer.quote or "", *answer.deductions, *answer.tools)
        yield from (judgement.reason for judgement in part.judgements)


def _typed_in_row(series: Series) -> Iterator[str]:
    setup = series.setup
    yield from (f"{key}={value}" for key, value in setup.labels.items())
    yield series.command or ""  # It holds each value of --set.
    yield setup.hardware.display_name or ""
    if setup.model:
        yield from (setup.model.name, setup.model.display_name or "", setup.model.source or "")
