"""Whether an answer holds a phrase, and whether a returned source is the expected one.

HTML entities are left as they are: an assistant that sends `g&#252;n` has a bug.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import unquote

from bench.suites.folding import (
    GROUPED_NUMBER,
    finish_folding,
    fold,
    start_folding,
    without_emphasis,
)

SHORT_WORD_LETTERS = 2  # A last word of up to so many letters must be a whole word of the answer.

_EMPHASISED = re.compile(r"(\*{1,3}|_{1,3}|`)(\S(?:.{0,200}?\S)??)\1")
# One letter in brackets or as mathematics: (D), [D], $D$, \boxed{\text{D}}.
_WRAPPED_LETTER = re.compile(r"(?<![\w\\])(?:[(\[$]|\\[a-z]{1,8}\{){1,4}([A-Za-z])[)\]$}]{1,4}")
_ENDS_ON_CHOICE_A = re.compile(r"(?:^|: )A$")
_ARTICLE = re.compile(r"\ba(?= \w)")

_NUMBER_BEFORE = re.compile(
    r"""(?: \d[.,:]?                 # More digits, a decimal point or an hour.
    | (?<!\S) \.                     # The point of .5
    | (?<![\w/]) [1-3]/              # A numerator, but not the 7 of 7/24.
    | (?<![^ (]) (?<!\d[ ]) -        # A minus sign, but not the dash of a range.
    )\Z""",
    re.VERBOSE,
)
_NUMBER_AFTER = re.compile(r"[.,]?\d")

_LAST_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?\Z")
_REST_OF_WORD = re.compile(r"[^\W_]{0,40}")
# The endings of a Turkish noun, in folded letters. A and I stand for vowels that follow the noun's.
_NOUN_ENDINGS = (
    "(?:lIk|lI|sIz)?"
    "(?:lAr)?"
    "(?:s?I|Im|I?[mn]Iz)?"  # Whose it is.
    "(?:[yn]?I|[yn]?A|n?[dt]A(?:n|ki)?|n?In|y?lA)?"  # Its case.
    "(?:[dt]Ir|y?[dt]I|y?mIş|y?sA|y?ken)?"  # "It is", "it was", "if it is".
)
_ENDINGS_AFTER_BACK_VOWEL = re.compile(_NOUN_ENDINGS.replace("A", "a").replace("I", "[iu]"))
_ENDINGS_AFTER_FRONT_VOWEL = re.compile(_NOUN_ENDINGS.replace("A", "e").replace("I", "[iü]"))

# What assistants add to a file's name.
_PLACE_IN_FILE = re.compile(
    r"""(\.[a-zA-Z]\w{1,4}) (?:,[ ] | [ ]>[ ]) .*  # "a.md, p. 3", "a.md > Heading". Keeps the .md.
    | \?.*                                         # A query.
    | \#[^\#]*$                                    # An anchor.
    | :{1,2}\d[\d:-]*$                             # Lines.
    | (?<=\w) [ ]? [(\[] [^()\[\]/]* [)\]] $       # A remark in brackets.
    """,
    re.VERBOSE,
)


def contains(answer: str, phrase: str) -> bool:
    """Whether the answer has the phrase, in any letter case and with any emphasis."""
    if _ENDS_ON_CHOICE_A.search(phrase):
        answer = _ARTICLE.sub("•", answer)  # "As a language model" does not choose A.
    wanted = start_folding(_EMPHASISED.sub(_inside_emphasis, phrase))
    if any(_holds(reading, wanted) for reading in _readings(answer)):
        return True
    # A mark that emphasises nothing, as in "*.log", is part of what is wanted.
    has_marks = any(mark in wanted for mark in "*_`$\\")
    return has_marks and _holds(start_folding(answer), wanted)


@lru_cache(maxsize=4)
def _readings(answer: str) -> set[str]:
    """The answer without emphasis, both with and without the brackets around single letters."""
    plain = without_emphasis(answer)
    return {start_folding(plain), start_folding(_WRAPPED_LETTER.sub(r"\1", plain))}


def _inside_emphasis(pair: re.Match[str]) -> str:
    """The text between a pair of marks, unless they are part of it, as in 2*3*4."""
    within_word = pair.string[: pair.start()][-1:].isalnum()
    only_marks = not pair[2].strip("*_`")
    return pair[0] if within_word or only_marks else pair[2]


def _holds(text: str, wanted: str) -> bool:
    haystack, needle = finish_folding(text), finish_folding(wanted)
    start = haystack.find(needle)
    while start >= 0:
        end = start + len(needle)
        is_whole = (
            _starts_a_word(haystack, start, end)
            and _may_end_here(haystack, end, needle)
            and not _cuts_a_number(text, start, end)
        )
        if is_whole and _same_letters(text[start:end], wanted):
            return True
        start = haystack.find(needle, start + 1)
    return False


def _is_spaced_letter(character: str) -> bool:
    """Whether it is of an alphabet with capitals, in which spaces tell where words begin.

    Chinese, Japanese and Thai have no spaces, and Arabic and Korean join small words to others.
    """
    return character.lower() != character.upper()


def _starts_a_word(text: str, start: int, end: int) -> bool:
    if start == 0 or not _is_spaced_letter(text[start:end][:1]):
        return True
    is_one_letter = end - start == 1
    if is_one_letter and start > 1 and text[start - 1] == "'":
        return not _is_spaced_letter(text[start - 2])  # The d of "I'd" is no word.
    return not _is_spaced_letter(text[start - 1])


def _may_end_here(text: str, end: int, phrase: str) -> bool:
    """A phrase's last word may go on, as "gün" does in "gündür", unless it is very short."""
    last = _LAST_WORD.search(phrase)
    if last is None or len(last[0]) > SHORT_WORD_LETTERS or not _is_spaced_letter(phrase[-1]):
        return True
    following = text[end : end + 1]
    if not (_is_spaced_letter(following) or following.isdigit()):
        return True
    rest = _REST_OF_WORD.match(text, end)
    return rest is not None and _is_turkish_ending(last[0], rest[0])


def _is_turkish_ending(word: str, ending: str) -> bool:
    """Whether a word of two letters can take this ending, as "ay" takes "dır" and "ev" "de"."""
    if len(word) == 1:
        return False
    # A folded i was either the back ı or the front i.
    if set(word) & set("aiou") and _ENDINGS_AFTER_BACK_VOWEL.fullmatch(ending):
        return True
    return bool(set(word) & set("eiöü") and _ENDINGS_AFTER_FRONT_VOWEL.fullmatch(ending))


def _cuts_a_number(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` begins or ends in the middle of a number."""
    if text[start : start + 1].isdigit() and _NUMBER_BEFORE.search(text, max(0, start - 2), start):
        return True
    if text[end - 1 : end].isdigit() and _NUMBER_AFTER.match(text, end):
        return True
    for number in GROUPED_NUMBER.finditer(text, max(0, start - 40), end + 40):
        if number.start() < start < number.end() or number.start() < end < number.end():
            return True
    return False


def _same_letters(one: str, other: str) -> bool:
    """For texts that fold alike: "sınır" is not "sinir", and "SINIR" is both."""
    return all({a, b} != {"i", "ı"} for a, b in zip(one, other, strict=True))


def source_rank(returned: Sequence[str], expected: Sequence[str]) -> int | None:
    """The place, from 1, of the first source whose path ends with an expected one."""
    endings = tuple(_path(source) for source in expected)
    for rank, source in enumerate(returned, start=1):
        file_alone = _PLACE_IN_FILE.sub(r"\1", source.strip())
        if _path(source).endswith(endings) or _path(file_alone).endswith(endings):
            return rank
    return None


def _path(source: str) -> str:
    """A source with a slash before every part, so that an ending is made of whole parts."""
    parts = fold(unquote(source)).replace("\\", "/").split("/")
    return "/" + "/".join(part for part in parts if part not in ("", "."))
