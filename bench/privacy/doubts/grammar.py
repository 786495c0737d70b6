"""Just enough grammar to tell whether a word stands where a name would."""

import re
from typing import NamedTuple

from bench.privacy.decoded import DecodedText
from bench.privacy.doubts.vocabulary import Language
from bench.privacy.words import MACHINE, words

ACCOUNT = r"(?:user|login|account)"

_DETERMINERS = words("a an the my your his her its our their this these those each every any no")
# Words that start or end a phrase.
_JOINTS = words(
    "about across after again against ago all alone already also always and are around as at away "
    "back be because been before behind below beside between both but by came can cannot could did "
    "do does down during either even except fell first for from gave got had has have here i if in "
    "inside instead into is it itself just kept last left like lost made may might must near "
    "neither never nor not now of off on once only onto or out over overnight put ran said sat saw "
    "sent should since so still straight than that then there though through to today told too "
    "took under unless unlike until up versus via vs was we went were when where whereas which "
    "while who whose will with within without won would yesterday yet"
)
PHRASE_ENDS = rf"(?:[,.;:)]|$| (?:{'|'.join(sorted(_JOINTS))})\b)"
_TOKEN = r"[\w'’-]+|[^\w\s]"
_SOURCE_CODE = r"[;{}]\s*$|\w\(|^\s*(?:import|from|def|class)\b| [-+=!]?= |{[{%#]|</?[a-z]+[ >]"


class Place(NamedTuple):
    """The folded text around a word, without quotation marks or emphasis."""

    before: str
    after: str
    in_code: bool  # It shares a pair of backticks with other words.

    def matches(self, patterns: tuple[str, ...]) -> bool:
        """In a pattern, "@" stands for the word."""
        marked = f"{self.before.replace('@', ' ')}@{self.after.replace('@', ' ')}"
        return bool(re.search("|".join(patterns), marked))


def starts_sentence(decoded: DecodedText, start: int, end: int) -> bool:
    """Whether the word is the first of a whole sentence, and not of a heading or a list's item."""
    is_first = re.search(r"(?:\A|[.!?]\s+|\n\n)[`*]*\Z", decoded.folded[max(0, start - 9) : start])
    return bool(is_first and re.match(r"[`*]*,? \w.*\.", decoded.after(end, 200)))


def place_of(decoded: DecodedText, start: int, end: int) -> Place:
    # A paragraph may be wrapped, so a line that ends in a word goes on in the next.
    nearby = decoded.folded[max(0, start - 120) : start]
    before = re.sub(r"(?<=[a-z,])\n(?=[a-z]|$)", " ", nearby).rpartition("\n")[2]
    after = decoded.after(end, 120)
    is_alone_in_code = before.endswith("`") and after.startswith("`")
    in_code = decoded.before(start, 500).count("`") % 2 == 1 and not is_alone_in_code
    marks = r"[\"`*“”]|(?<!\w)'|'(?!\w)"
    return Place(re.sub(marks, "", before), re.sub(marks, "", f"x{after}")[1:], in_code)


def stands_as_a_name(place: Place, language: Language) -> bool:
    """As a noun without an article, or as an argument of a command."""
    line = f"{place.before} {place.after}"
    if re.search(_SOURCE_CODE, line):
        return False
    if not place.before.strip() and re.match(r": |\s*$", place.after):
        return False  # The name of a setting, a title, or a signature.
    if re.search(r"--(?:target|tools|model|judge) $", place.before):
        return False  # What was measured, which its page is there to name.
    if language == "tr":
        return True  # It has no articles, but it would give a proper name a capital.
    if place.in_code or (_JOINTS | _DETERMINERS).isdisjoint(line.split()):
        return _is_argument(place)
    return _starts_phrase(place.before) and _ends_phrase(place.after)


def _is_argument(place: Place) -> bool:
    """In a command, a setting or a table. The first word is the command, or the setting's name."""
    is_first = re.search(r"(?:^|[$#&]|sudo|-)\s*$", place.before)
    return not is_first or bool(re.match(r"\s{2}|\t|:[/~]", place.after))


def _starts_phrase(before: str) -> bool:
    """Whether the word has no article before it, or before its adjectives."""
    if re.search(r"\b(?:is|was|are|were|be|been|not|too|so) $", before):
        # It is an adjective, except in "the new box is heron".
        return bool(re.search(rf"\b(?:{MACHINE}|{ACCOUNT}|name|one) \w+ $", before))
    for token in reversed(re.findall(_TOKEN, before)[-4:]):
        if token in _DETERMINERS or token[0].isdigit() or token.endswith(("'s", "’s")):
            return False
        if token in _JOINTS or not token[0].isalpha():
            break
    return True


def _ends_phrase(after: str) -> bool:
    """Whether the word is the last of its phrase, and does not describe a noun after it."""
    following = re.search(_TOKEN, after)
    if not following or not following[0][0].isalpha():
        return True
    return following[0] in _JOINTS | _DETERMINERS or following[0].endswith(("ed", "s", "ly", "ing"))
