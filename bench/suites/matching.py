"""Whether an answer holds a phrase, and whether a returned source is the expected one.

HTML entities are left as they are: an assistant that sends `g&#252;n` has a bug.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import unquote

_SAME = str.maketrans(
    "’‘ʼ“”‐‒–—−", "'''\"\"-----", "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
)
# NFKC alone would turn 2⁵ into 25, and 1½ into 11⁄2.
_RAISED = re.compile(r"(?<=[\d.,])(?=[¹²³⁰⁴-⁹¼-¾⅐-⅞])")
# Marks that touch a word, but for the star of 2*3 and the underscore of max_tokens.
_MARKS = re.compile(
    r"`+|(?<![*\d])\*++(?=\S)|(?<=[^\s*])\*++(?![*\d])|(?<!\w)_++(?=\S)|(?<=[^\s_])_++(?!\w)"
    r"|(?<=\s)\*\*(?=\s)"
)
# Markdown's escapes, and the marks of inline mathematics around a number.
_ESCAPES = re.compile(r"\\(?=[_.#$%-])|\\[()]|\$(\d[\d.,]*+)\$")
_EMPHASISED = re.compile(r"(\*{1,3}|_{1,3}|`)(\S(?:.{0,200}?\S)??)\1")
# More digits, a decimal point, an hour, a numerator or a minus sign.
_NUMBER_BEFORE = re.compile(r"(?:\d[.,:]?|(?<!\S)\.|(?<![\w/])[1-3]/|(?<![^ (])(?<!\d )-)\Z")
_NUMBER_AFTER = re.compile(r"[.,]?\d")
# Thousands set apart by a space, an apostrophe or TeX, as in 1 500. The groups must be well formed,
# so "in 2024 500 TL", "at 10:30 500 TL" and the telephone's "212 555 12 34" are separate numbers.
GROUPED_NUMBER = re.compile(
    r"(?<![\w+^])(?<!\d[.,:])[1-9]\d{0,2}"
    r"(?:(?:[ \u00a0\u2007\u2009\u202f'’]|\\[, ]|\{,\})\d{3}){1,5}+(?! ?\d)"
)
_WIDE_SPACE = re.compile(r"\s{2,}|[^\S ]")
# What assistants add to a file's name: a query, an anchor, a line, a page, a heading.
_PLACE_IN_FILE = re.compile(
    r"(\.[a-zA-Z]\w{1,4})(?:, | > ).*|\?.*|#[^#]*$"
    r"|:{1,2}\d[\d:-]*$|(?<=\w) ?[(\[][^()\[\]/]*[)\]]$"
)
_THINKING = r"(?:seed:)?(?:think|thinking|thought)>"
_THINKING_START = re.compile(rf"<{_THINKING}|\[THINK\]|<\|channel\|>analysis")
_THINKING_END = re.compile(rf"</{_THINKING}|\[/THINK\]|<\|channel\|>final<\|message\|>")


def final_answer(text: str) -> str:
    """Without any thinking that was left in the text, finished or not."""
    return _THINKING_START.split(_THINKING_END.split(text)[-1])[0].strip()


def fold(text: str) -> str:
    """One spelling for all letter cases, Unicode forms and kinds of space. I, İ and ı become i."""
    return _finish_folding(_start_folding(text))


def _start_folding(text: str) -> str:
    """Keeps two differences that matching needs. `_finish_folding` moves no character.

    I stays, being the capital of both the English i and the Turkish ı. Any gap but a single space
    becomes a newline, since it cannot be part of a number.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _RAISED.sub("^", text)).translate(_SAME)
    folded = "I".join(part.casefold() for part in text.split("I")).replace("i\u0307", "i")
    return _WIDE_SPACE.sub("\n", folded.strip())


def _finish_folding(text: str) -> str:
    return text.replace("I", "i").replace("ı", "i").replace("\n", " ")


def without_emphasis(text: str) -> str:
    return _MARKS.sub("", _ESCAPES.sub(r"\1", text))


@lru_cache(maxsize=4)
def _readings(answer: str) -> tuple[str, str]:
    return _start_folding(without_emphasis(answer)), _start_folding(answer)


def contains(answer: str, phrase: str) -> bool:
    bare, marked = _readings(answer)
    wanted = _start_folding(_EMPHASISED.sub(_inside_emphasis, phrase))
    # A mark that emphasises nothing, as in "*.log", is part of what is wanted.
    return _holds(bare, wanted) or (bool(set(wanted) & set("*_`$\\")) and _holds(marked, wanted))


def _inside_emphasis(pair: re.Match[str]) -> str:
    within_word = pair.string[: pair.start()][-1:].isalnum()
    return pair[0] if within_word or not pair[2].strip("*_`") else pair[2]


def _holds(text: str, wanted: str) -> bool:
    haystack, needle = _finish_folding(text), _finish_folding(wanted)
    start = haystack.find(needle)
    while start >= 0:
        end = start + len(needle)
        if not _cuts_a_number(text, start, end) and _same_letters(text[start:end], wanted):
            return True
        start = haystack.find(needle, start + 1)
    return False


def _cuts_a_number(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` begins or ends in the middle of a number."""
    if text[start : start + 1].isdigit() and _NUMBER_BEFORE.search(text, max(0, start - 2), start):
        return True
    if text[end - 1 : end].isdigit() and _NUMBER_AFTER.match(text, end):
        return True
    nearby = GROUPED_NUMBER.finditer(text, max(0, start - 40), end + 40)
    return any(n.start() < edge < n.end() for n in nearby for edge in (start, end))


def _same_letters(one: str, other: str) -> bool:
    """For texts that fold alike: "sınır" is not "sinir", and "SINIR" is both."""
    return all({a, b} != {"i", "ı"} for a, b in zip(one, other, strict=True))


def source_rank(returned: Sequence[str], expected: Sequence[str]) -> int | None:
    """The place, from 1, of the first source whose path ends with an expected one."""
    endings = tuple(_path(source) for source in expected)
    for rank, source in enumerate(returned, start=1):
        spellings = (source, _PLACE_IN_FILE.sub(r"\1", source.strip()))
        if any(_path(spelling).endswith(endings) for spelling in spellings):
            return rank
    return None


def _path(source: str) -> str:
    """With a slash before every part, so that an ending is made of whole parts."""
    parts = fold(unquote(source)).replace("\\", "/").split("/")
    return "/" + "/".join(part for part in parts if part not in ("", "."))
