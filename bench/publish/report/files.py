"""What is new in one of the owner's own files."""

from bench.publish.approval.proposal import ProposedFile
from bench.publish.published import PublishedStore
from bench.publish.report.diffs import difference
from bench.publish.report.sections import ReportSection

LINES_IN_SUMMARY = 12


def file_heading(proposed: ProposedFile, store: PublishedStore) -> str:
    is_known = proposed.name in store.file_receipts or proposed.earlier_text is not None
    age = "changed" if is_known else "new"
    return f"{proposed.name}: {age} file (digest {proposed.digest})"


def file_section(proposed: ProposedFile, details: bool) -> ReportSection:
    text = proposed.file.text
    if text is None:
        lines = [f"{proposed.file.path.stat().st_size:,} bytes"]
    elif proposed.earlier_text is None:
        lines = [line for line in text.strip().splitlines() if details or line.strip()]
    else:
        lines = difference(proposed.earlier_text.splitlines(), text.splitlines(), details)
    return ReportSection("", lines, LINES_IN_SUMMARY)
