"""What a draft would make public: its finding, and all that is new, corrected or scrubbed."""

from collections.abc import Iterator

from bench.edition import BLOCK, QUOTE, Answer, Edition, Note
from bench.publish.drafts import Draft
from bench.publish.notes.blocks import block_text
from bench.publish.notes.quotes import quoted_values
from bench.publish.report.changes import changes_section
from bench.publish.report.diffs import difference
from bench.publish.report.rows import confirmations_section, rows_section, section_prefix
from bench.publish.report.sections import ReportSection, replacements
from bench.site.render import summary

_HEADINGS = {"draft": "new page", "withdrawn": "back after its withdrawal"}


def page_heading(draft: Draft, is_linked: bool) -> str:
    state = _HEADINGS.get(draft.state, "new edition")
    if draft.published and draft.published.page != draft.page:
        state += f"; renamed from {draft.published.page}, which will redirect"
    if is_linked:
        state += "; it shows the same figures"
    return f"{draft.page}: {state} (digest {draft.digest})"


def page_sections(draft: Draft, details: bool) -> list[ReportSection]:
    edition = draft.edition
    before = Edition(page=edition.page, kind=edition.kind, suite=edition.suite)
    if draft.published and not draft.published.withdrawal:
        before = draft.published
    return [
        _findings(edition, before, details),
        ReportSection("", [text for text in _caveats(edition) if text not in _caveats(before)]),
        rows_section(edition, before, details),
        confirmations_section(edition, before),
        changes_section(draft.changes, edition),
        _questions(edition, before),
        *_reviews(edition, before),
        *_notes(edition, before, details),
        replacements(draft.replaced),
        ReportSection("", draft.hints),
    ]


def _findings(edition: Edition, before: Edition, details: bool) -> ReportSection:
    """A page's opening sentence. An article has one for each section, and tells the new ones."""
    known = [summary(part) for part in before.sections]
    lines = []
    for part in edition.results:
        sentence = summary(part)
        if details or sentence not in known:
            lines.append(section_prefix(part) + sentence)
    return ReportSection("", lines)


def _caveats(edition: Edition) -> Iterator[str]:
    if unverified := sorted({name for part in edition.results for name in part.unverified}):
        yield f"It will say: not verified ({', '.join(unverified)})"
    if unread := sum(part.unreviewed for part in edition.results):
        yield f"It will say: {unread} penalised answer(s) unread"


def _questions(edition: Edition, before: Edition) -> ReportSection:
    known = {None, *(case.question for part in before.results for case in part.cases)}
    cases = [case for part in edition.results if part.confidential for case in part.cases]
    lines = [f"{case.id}. {case.question}" for case in cases if case.question not in known]
    return ReportSection("Questions of this confidential set that become public:", lines)


def _reviews(edition: Edition, before: Edition) -> Iterator[ReportSection]:
    known = {repr(item) for part in before.results for item in (*part.answers, *part.judgements)}
    answers, reasons = [], []
    for part in edition.results:
        for answer in part.answers:
            if answer.reviewer and repr(answer) not in known:
                answers += _answer(answer)
        for judged in part.judgements:
            if repr(judged) not in known:
                reasons.append(f"{judged.series}, question {judged.case}: {judged.reason}")
    yield ReportSection("Reviewed answers:", answers)
    yield ReportSection("The judge's reasons:", reasons, in_summary=2)


def _answer(answer: Answer) -> list[str]:
    outcome = f"{answer.score:g} upheld"
    if answer.score != answer.scorer_score:
        outcome = f"{answer.scorer_score:g} -> {answer.score:g}"
    which = f"{answer.series}, question {answer.case}, repeat {answer.repeat}"
    texts = [*answer.deductions, *(answer.reason or "").splitlines()]
    texts += [f"> {line}" for line in (answer.quote or "").splitlines()]
    return [f"{which}: {outcome} by {answer.reviewed_by}", *(f"  {text}" for text in texts)]


def _notes(edition: Edition, before: Edition, details: bool) -> Iterator[ReportSection]:
    old = {note.language: _prose(note, before) for note in before.notes}
    new = {note.language: _prose(note, edition) for note in edition.notes}
    for language in old | new:
        heading = f"Notes ({language}):" if language else "Notes:"
        yield ReportSection(
            heading, difference(old.get(language, []), new.get(language, []), details)
        )


def _prose(note: Note, edition: Edition) -> list[str]:
    """The note's lines as a reader would see them, with the quoted values filled in."""
    values = quoted_values(edition, note.quotes)
    text = QUOTE.sub(lambda found: values[int(found[1])], note.markdown)
    text = BLOCK.sub(lambda found: f"[{block_text(note.blocks[int(found[1])])}]", text)
    title = [f"Title: {note.title}"] if note.title else []
    return [*title, *text.splitlines()]
