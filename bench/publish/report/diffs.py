"""What was removed from a text and what was added, as lines that start with - and +."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher, unified_diff
from itertools import zip_longest

CONTEXT_WORDS = 5  # On each side of a change.
_WORD = re.compile(r"\s*\S+|\s+")  # With the space before it, so that no character is lost.


def difference(old: Sequence[str], new: Sequence[str], details: bool) -> list[str]:
    """The details have whole lines and their neighbours. A summary has only the changed words."""
    if details:
        diff = list(unified_diff(old, new, lineterm="", n=1))[2:]
        return [line for line in diff if not line.startswith("@@")]
    old = [line for line in old if line.strip()]
    new = [line for line in new if line.strip()]
    lines: list[str] = []
    for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        for before, after in zip_longest(old[old_start:old_end], new[new_start:new_end]):
            if before is None:
                lines.append(f"+{after}")
            elif after is None:
                lines.append(f"-{before}")
            elif before != after:
                lines += _changed_words(before, after)
    return lines


def _changed_words(before: str, after: str) -> Iterator[str]:
    """A pair of lines for each place that changed, since one line may be a long paragraph."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    for place in SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT_WORDS):
        _, old_start, _, new_start, _ = place[0]
        _, _, old_end, _, new_end = place[-1]
        yield f"-{_excerpt(old, old_start, old_end)}"
        yield f"+{_excerpt(new, new_start, new_end)}"


def _excerpt(words: list[str], start: int, end: int) -> str:
    opening = "…" if start > 0 else ""
    closing = " …" if end < len(words) else ""
    return opening + "".join(words[start:end]) + closing
