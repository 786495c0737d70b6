"""Reading an edition of any format."""

from dataclasses import asdict, replace

from pydantic_core import from_json

from bench.edition import EDITION_FORMAT, Edition, Series

_CURRENT = f'{{\n "format": {EDITION_FORMAT},'  # How `edition_text` starts.


def read_edition(text: str) -> Edition:
    if text.startswith(_CURRENT):
        return Edition.model_validate_json(text)
    stored = from_json(text)
    if stored["format"] == 1:
        from bench.upgrade.format_1_editions import convert  # Most builds are spared its imports.

        stored = convert(stored)
    return Edition.model_validate(stored)


def is_unchanged(published: Edition, draft: Edition) -> bool:
    """Whether a draft says nothing that an edition approved in format 1 does not.

    The draft has more than format 1 could hold, such as traces and fuller commands. The page gets
    those with its next approval, and needs none for their sake.
    """
    return published.converted_from == 1 and _approved_part(published) == _approved_part(draft)


def _approved_part(edition: Edition) -> list[object]:
    """The rows, figures and words of a page, without what bench derives from them."""
    history = {}
    for earlier in edition.history:
        history[earlier.series.setup_id] = _approved_row(earlier.series), set(earlier.figures)
    answers = {}
    for answer in edition.answers:
        if answer.reviewer:
            answers[answer.series, answer.case, answer.repeat] = replace(
                answer, deductions=[], coded_deductions=[]
            )
    questions = {case.id: (case.question, case.group) for case in edition.cases if case.question}
    return [
        (edition.kind, edition.suite, edition.varies, edition.dated, edition.former_pages),
        {series.key: _approved_row(series) for series in edition.series},
        (set(edition.figures), set(edition.gaps), edition.costs, edition.confirmations),
        (history, questions, answers, set(edition.judgements)),
        (edition.notes, edition.corrections),
    ]


def _approved_row(series: Series) -> list[object]:
    setup = asdict(series.setup)
    del setup["sampling"]  # Later releases record more of it. It holds no text of the owner's.
    return [series.label, series.group, series.setup_id, series.runs, setup]
