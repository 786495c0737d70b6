"""Lists of lines under a heading, which a summary cuts down to one screen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil

from bench.privacy.scrub import Replacement

SCREEN_COLUMNS = 80
SCREEN_ROWS = 22  # Of a terminal's 24. A blank line and the question take the others.
LONGEST_LINE = 3 * SCREEN_COLUMNS  # A summary cuts a longer line.


@dataclass
class ReportSection:
    heading: str
    lines: Sequence[str]
    in_summary: int = 4  # How many of the lines.
    indent: str = "  "

    def show(self, details: bool) -> Iterator[str]:
        """Its indented lines. An empty section has none, not even its heading."""
        lines = [part for line in self.lines for part in line.split("\n")]
        hidden = len(lines) - self.in_summary
        if not details and hidden > 1:
            lines = [*lines[: self.in_summary], f"… {hidden} more lines in the details"]
        indent = self.indent
        if lines and self.heading:
            yield f"{indent}{self.heading}"
            indent += "  "
        for line in lines:
            line = f"{indent}{line}".rstrip()
            if not details and len(line) > LONGEST_LINE:
                line = f"{line[: LONGEST_LINE - 1]}…"
            yield line

    def height(self) -> int:
        """The rows that its summary takes on a screen, where long lines wrap."""
        return sum(ceil(len(line) / SCREEN_COLUMNS) for line in self.show(details=False))


def fit_on_a_screen(sections: Sequence[ReportSection]) -> None:
    """Shorten the tallest section until all of them fit. Each keeps at least one line."""
    while sum(section.height() for section in sections) > SCREEN_ROWS:
        shortenable = [section for section in sections if section.in_summary > 1]
        if not shortenable:
            return
        max(shortenable, key=ReportSection.height).in_summary -= 1


def replacements(replaced: Sequence[Replacement]) -> ReportSection:
    lines = []
    for _, original, placeholder in replaced:
        start = original.strip().partition("\n")[0][:160]
        ellipsis = "" if start == original.strip() else " …"
        lines.append(f"{start}{ellipsis} -> {placeholder}")
    return ReportSection("Replaced, to keep it private:", lines)
