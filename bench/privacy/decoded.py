"""Text as a reader would understand it: escapes undone, with a way back to the original."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from urllib.parse import unquote

MAX_ESCAPE_DEPTH = 4
PATH_DATA = r"""d=(?<!\wd=)["']+[Mm][-+\d\s.,MmLlHhVvCcSsQqTtAaZze]*+(?=["'])"""
_TURKISH = tuple(zip("ıçğöşüâîû", "icgosuaiu", strict=True))


def fold(text: str) -> str:
    """Lower case without Turkish marks, and of the same length, so that offsets hold."""
    if text.isascii():
        return text.lower()
    folded = text.replace("İ", "i").lower()
    for marked, bare in _TURKISH:
        folded = folded.replace(marked, bare)
    return folded


def _percent(found: re.Match[str]) -> str:
    # Python's `n%10` and Turkish `%90` only look like escapes.
    character = unquote(found[0])
    readable = character.isprintable() or character in "\n\r\t"
    return character if readable and "\ufffd" not in character else found[0]


def _backslash(found: re.Match[str]) -> str:
    if code := found[1] or found[2]:
        return chr(int(code, 16))
    before = found.string[max(0, found.start() - 80) : found.start()]
    is_folder = found[3] != '"' and re.search(r"(?i)\\users\\+[^\\]+$", before)
    return found[0] if is_folder else found[3]


# What must be present, the escape, and what it stands for. `\n` and `\\` are left alone, because
# they are also how Windows paths look: `starts_word` and `reach_back` allow for them.
_ESCAPES: tuple[tuple[str, str, Callable[[re.Match[str]], str]], ...] = (
    # Path data and embedded files are digits and letters by chance, and no text.
    ("=", PATH_DATA, lambda _: " "),
    (";", r";base64,[A-Za-z0-9+/]{64,}", lambda _: " "),
    (
        "\\",
        r"""\\(?<!\\\\)\\*+(?:u([0-9a-fA-F]{4})|x([2-7][0-9a-fA-F])|([-./"'_@:]))""",
        _backslash,
    ),
    (
        "&",
        r"&(?:amp;)*+(?:#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z]{2,12};|(?<=;))",
        lambda found: html.unescape(found[0].replace("amp;", "")),
    ),
    (
        "%",
        r"(?i)%(?:[0-7][0-9a-f]|[cd][0-9a-f]%[89ab][0-9a-f]|e[0-9a-f](?:%[89ab][0-9a-f]){2})",
        _percent,
    ),
    ("[", r"\[\.\]", lambda _: "."),
    ("㉿", "㉿", lambda _: "@"),  # Kali's prompt.
    # Combining marks (macOS writes ş as two characters), and characters that take no room.
    *((mark, mark, lambda _: "") for mark in "\u0306\u0307\u0308\u0327\xad\u200b\u200d\u2060"),
)


class DecodedText:
    """`text` has its escapes undone. `folded` is that in lower case, without Turkish marks."""

    def __init__(self, original: str) -> None:
        self.text = original
        self._steps: list[tuple[list[int], list[int]]] = []
        for _ in range(MAX_ESCAPE_DEPTH):
            done = len(self._steps)
            for sign, escape, meaning in _ESCAPES:
                if sign in self.text:
                    self._undo(escape, meaning)
            if len(self._steps) == done:
                break
        self.folded = fold(self.text)

    def _undo(self, escape: str, meaning: Callable[[re.Match[str]], str]) -> None:
        ends, shifts = [0], [0]

        def replace(found: re.Match[str]) -> str:
            plain = meaning(found)
            if shorter := len(found[0]) - len(plain):
                shifts.append(shifts[-1] + shorter)
                ends.append(found.end() - shifts[-1])
            return plain

        self.text = re.sub(escape, replace, self.text)
        if len(ends) > 1:
            self._steps.append((ends, shifts))

    def original(self, position: int) -> int:
        """Where a position was before the escapes were undone."""
        for ends, shifts in reversed(self._steps):
            position += shifts[bisect_right(ends, position) - 1]
        return position

    def matches(self, pattern: str) -> Iterator[re.Match[str]]:
        """Search the folded text. A pattern that starts with a literal is many times quicker."""
        return re.finditer(pattern, self.folded)

    def before(self, position: int, width: int = 80) -> str:
        """The folded text that leads up to a position, within its line."""
        return self.folded[max(0, position - width) : position].rpartition("\n")[2]

    def after(self, position: int, width: int = 80) -> str:
        return self.folded[position : position + width].partition("\n")[0]

    def sentence(self, start: int, end: int, width: int = 80) -> tuple[str, str]:
        """The parts of a sentence that lie before and after a value."""
        before, after = self.before(start), self.after(end, width)
        return re.split(r"[.;!?] ", before)[-1], re.split(r"[.;!?] ", after)[0]

    def starts_word(self, position: int) -> bool:
        before = self.before(position, 2)
        return not before[-1:].isalnum() or before in (r"\n", r"\r", r"\t")

    def reach_back(self, position: int, characters: str) -> int:
        """Where the run of `characters` (a regex class) that ends at `position` starts."""
        run = re.match(f"[{characters}]*", self.before(position, 255)[::-1])
        start = position - (run.end() if run else 0)
        after_escape = start < position and self.before(start + 1, 2) in (r"\n", r"\r", r"\t")
        return start + after_escape
