"""A proposal as lines for the owner to read, and as data for --json.

`pages` and `files` say what is new as `sections.ReportSection`s. A summary shows the first lines of
each, and the details show them all.
"""

from collections.abc import Iterator

from bench.publish.approval.proposal import Proposal
from bench.publish.report.files import file_heading, file_section
from bench.publish.report.pages import page_heading, page_sections
from bench.publish.report.sections import ReportSection, fit_on_a_screen, replacements


def report_lines(proposal: Proposal, *, details: bool) -> Iterator[str]:
    """In a summary, each part that the owner is asked about fits on a screen if it can."""
    for part in proposal.parts():
        sections = list(_sections(part, details))
        fit_on_a_screen(sections)
        for section in sections:
            yield from section.show(details)


def _sections(part: Proposal, details: bool) -> Iterator[ReportSection]:
    told: set[tuple[str, str]] = set()  # Pages that share a correction have many lines in common.
    for draft in part.drafts:
        if draft.has_faulty_note:  # Its draft is incomplete, and would seem to drop the words.
            yield _heading(f"{draft.page}: its note has a fault")
            continue
        yield _heading(page_heading(draft, is_linked=draft.page in part.linked))
        for section in page_sections(draft, details):
            if not details:
                heading = section.heading
                section.lines = [line for line in section.lines if (heading, line) not in told]
                told.update((heading, line) for line in section.lines)
            yield section
    if part.reason and not part.corrected.isdisjoint(part.names):
        yield ReportSection("", [f"Logged as a correction: {part.reason}"])
    if part.drafts:
        yield replacements(part.replaced)
    for file in part.files:
        yield _heading(file_heading(file, part.store))
        yield file_section(file, details)


def _heading(text: str) -> ReportSection:
    return ReportSection("", [text], indent="")


def report_data(proposal: Proposal) -> dict[str, object]:
    pages = [
        {
            "page": draft.page,
            "state": draft.state,
            "digest": draft.digest,
            "linked": draft.page in proposal.linked,
            "corrected": draft.page in proposal.corrected,
            "changes": draft.changes.figures,
            "ratio_changes": draft.changes.ratios,
            "finding_changes": draft.changes.findings,
            "replaced": [replacement._asdict() for replacement in draft.replaced],
            "edition": draft.edition,
        }
        for draft in proposal.drafts
    ]
    return {
        "pages": pages,
        "files": [file.name for file in proposal.files],
        "file_digests": {file.name: file.digest for file in proposal.files},
        "by": proposal.by,
        "reason": proposal.reason,
        "replaced": [replacement._asdict() for replacement in proposal.replaced],
        "blockers": [{"page": page, **blocker._asdict()} for page, blocker in proposal.blockers],
        "notices": proposal.notices,
    }
