"""The box that a model puts its final answer in."""

import re

_BOX_START = re.compile(r"(?:boxed|\\fbox|\\framebox)\s*\{")
_BRACE = re.compile(r"[{}]")


def last_box(text: str) -> tuple[str, str] | None:
    """The last box's content, and the text after it. An empty or unclosed box is no answer."""
    text = text.replace("<|begin_of_box|>", r"\boxed{").replace("<|end_of_box|>", "}")  # GLM's.
    end = len(text)
    for box in reversed(list(_BOX_START.finditer(text))):
        closed_at = _closing_brace(text, box.end(), end)
        if closed_at is not None and text[box.end() : closed_at].strip():
            return text[box.end() : closed_at], text[closed_at + 1 :]
        end = box.start()
    return None


def _closing_brace(text: str, start: int, end: int) -> int | None:
    depth = 1
    for brace in _BRACE.finditer(text, start, end):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.start()
    return None
