"""A proposal as lines for the owner to read, and as data for --json.

`pages` and `files` say what is new as `sections.ReportSection`s. A summary shows the first lines of
each, and the details show them all.
"""

from collections.abc import Iterator

from bench.publish.approval.proposal import Proposal
from bench.publish.drafts import DIGEST_LENGTH
from bench.publish.report.files import file_heading, file_section
from bench.publish.report.pages import page_heading, page_sections
from bench.publish.report.sections import ReportSection, replacements


def report_lines(proposal: Proposal, *, details: bool) -> Iterator[str]:
    for draft in proposal.drafts:
        if draft.has_faulty_note:  # Its draft is incomplete, and would seem to drop the words.
            yield f"{draft.page}: its note has a fault"
            continue
        yield page_heading(draft, is_linked=draft.page in proposal.linked)
        sections = page_sections(draft, details)
        if draft.page in proposal.corrected and proposal.reason:
            sections.append(ReportSection("", [f"Logged as a correction: {proposal.reason}"]))
            sections.append(replacements(proposal.replaced))
        for section in sections:
            yield from section.show(details)
    for file in proposal.files:
        yield file_heading(file, proposal.store)
        yield from file_section(file, details).show(details)
    if proposal.drafts and not proposal.corrected:
        yield from replacements(proposal.replaced).show(details)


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
        "file_digests": {file.name: file.file.sha256[:DIGEST_LENGTH] for file in proposal.files},
        "by": proposal.by,
        "reason": proposal.reason,
        "replaced": [replacement._asdict() for replacement in proposal.replaced],
        "blockers": [{"page": page, **blocker._asdict()} for page, blocker in proposal.blockers],
        "notices": proposal.notices,
    }
