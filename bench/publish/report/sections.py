"""A list of lines under a heading, which a summary cuts short."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import unified_diff
from os.path import commonprefix

from bench.privacy.scrub import Replacement

SUMMARY_WIDTH = 240  # Characters. A summary cuts a longer line.
_CONTEXT = 60  # Characters that are kept before a change.


@dataclass(frozen=True)
class ReportSection:
    heading: str
    lines: Sequence[str]
    in_summary: int = 4  # How many of the lines.

    def show(self, details: bool) -> Iterator[str]:
        """Its indented lines. An empty section has none, not even its heading."""
        lines = [part for line in self.lines for part in line.split("\n")]
        hidden = len(lines) - self.in_summary
        if not details and hidden > 1:
            lines = [*lines[: self.in_summary], f"… {hidden} more lines in the details"]
        indent = "  "
        if lines and self.heading:
            yield f"  {self.heading}"
            indent = "    "
        for line in lines:
            if not details and len(line) > SUMMARY_WIDTH:
                line = f"{line[:SUMMARY_WIDTH]}…"
            yield f"{indent}{line}".rstrip()


def replacements(replaced: Sequence[Replacement]) -> ReportSection:
    lines = []
    for _, original, placeholder in replaced:
        start = original.strip().partition("\n")[0][:160]
        ellipsis = "" if start == original.strip() else " …"
        lines.append(f"{start}{ellipsis} -> {placeholder}")
    return ReportSection("Replaced, to keep it private:", lines)


def difference(old: Sequence[str], new: Sequence[str], details: bool) -> list[str]:
    """The lines removed and added. The details have a line of context, a summary no blank line."""
    diff = list(unified_diff(old, new, lineterm="", n=1 if details else 0))[2:]
    lines = [line for line in diff if not line.startswith("@@")]
    if details:
        return lines
    lines = [line for line in lines if line[1:].strip()]
    return [_from_the_change(line, old if line.startswith("+") else new) for line in lines]


def _from_the_change(line: str, other_version: Sequence[str]) -> str:
    """Drop the unchanged start of a long paragraph, so that cutting its end hides no change."""
    if len(line) <= SUMMARY_WIDTH:
        return line
    sign, text = line[0], line[1:]
    shared = [commonprefix([text, other]) for other in other_version]  # noqa: RUF071 (no paths)
    start = max(map(len, shared), default=0) - _CONTEXT
    return f"{sign}…{text[start:]}" if start > 0 else line
