"""Names that have no particular shape, such as `heron`, known by how a text uses them.

The more a word is like a name, the less the words around it need to say:

| The word is | It is doubted where it | As in |
|---|---|---|
| Slightly like one | is introduced as a name | "a server called steady" |
| Possibly one | stands as a machine or an account does | "it runs on davraz" |
| Likely one | stands as any name does | "when heron died", but not "a heron died" |
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bench.privacy.decoded import DecodedText, fold
from bench.privacy.doubts.vocabulary import (
    Language,
    Likeness,
    has_turkish_letters,
    lacks_its_marks,
    language_of,
    likeness,
)
from bench.privacy.words import is_trade_word, words

# A word, or several that are joined, which is no option, variable, call or part of a file's name.
_WORD = (
    r"(?<![\w.$%&<\\'’-])(?<!\w/)[a-z]{3,30}+\d{0,4}+(?:[_-][a-z]{1,20}+|\.[a-z]{5,20}+){0,2}+"
    r"(?![\w(=>-]|[./]\w|://|['’]t\b)"
)
# A folder near the top, as in /backup/heron/.
_FOLDER = r"(?<![\w/.])/(?:\w+/){1,2}?([a-z][a-z0-9]{2,30}+)(?=/)"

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
_PHRASE_ENDS = rf"(?:[,.;:)]|$| (?:{'|'.join(sorted(_JOINTS))})\b)"

_MACHINE = r"(?:box|server|machine|host|rig|nas|node|laptop|desktop|workstation|pc|vm|computer)"
_ACCOUNT = r"(?:user|login|account)"
_MAKINE = r"(?:sunucu|makine|bilgisayar|cihaz|kullanici|hesab|hesap|dugum|kutu|kasa|dizustu)"

# The patterns below mark the word's own place with "@". They run from the surest sign to the least.
# "a server called steady"
_INTRODUCED = (
    rf"\b(?:{_MACHINE}|{_ACCOUNT})(?: ?name)?,? (?:is |was )?(?:called|named) @",
    r"\b(?:nicknamed|christened|(?:hostname|username) (?:is|was|to)|(?:log\w*|sign\w*) in as) @",
    rf"(?:\b(?:hostname|username)|--(?:{_MACHINE}|user)(?:-?name|list)?s?)[ =:] ?@",
    rf"\b{_MAKINE}\w{{0,6}} (?:adi|ismi): @",
    rf"@ (?:diye|adli|isimli|adin[di]\w*) (?:\w+ ){{0,3}}{_MAKINE}",
)
# "my box, Davraz, is" and "ssh davraz"
_BESIDE_ITS_NOUN = (
    rf"\b(?:{_MACHINE}|{_ACCOUNT})(?:_?name)?s? ?[=:] ?\[?@",
    rf"\b(?:{_MACHINE}|{_ACCOUNT})(?:, | \()@[,.)]",
    rf"@(?:, | \(| is )(?:my|our|the) (?:[\w'-]+ ){{0,3}}{_MACHINE}\b",
    r"\b(?:ssh|mosh|ping|su -|whoami|publickey for|password for) @",
    r"\b(?:call|name)(?:s|d|ed)? (?:it|him|her|(?:the|my|this|that)(?: [\w-]+){1,3}) @[,.]",
    r"@ (?:rebooted|(?:is|was|went) (?:down|offline|unreachable))\b",
    rf"@ {_MAKINE}s?[iu]|\b{_MAKINE}\w{{0,6}} (?:(?:adi|ismi|olan) @|\(@\))",
)
# "it runs on Bertha"
_RUNS_ON = (
    rf"\b(?:run|ran|fit|live|sit|host|serv|load|install)\w* (?:\w+ ){{0,3}}on @{_PHRASE_ENDS}",
)
# "on davraz" and "davraz'a"
_AS_A_MACHINE = (
    rf"\b(?:{_MACHINE}|{_ACCOUNT}|on|onto) @{_PHRASE_ENDS}",
    rf"\b(?:user|account|(?:runs?|running|ran) (?:as|under)) @| -u @|\b{_MAKINE}\w{{0,3}} @[,.]",
    r"@['’](?:y?[aeiu]|n?[dt][ae](?:n|ki)?|n?[iu]n|y?l[ae])\b",  # Turkish marks a name so.
    r"@ (?:uzerinde|yeniden basla|kapan|acil|coktu|ayakta|ise\b|tarafinda\b)",
)

_TOKEN = r"[\w'’-]+|[^\w\s]"
_SOURCE_CODE = r"[;{}]\s*$|\w\(|^\s*(?:import|from|def|class)\b| [-+=!]?= |{[{%#]|</?[a-z]+[ >]"


class _Place(NamedTuple):
    """The folded text around a word, without quotation marks or emphasis."""

    before: str
    after: str
    in_code: bool  # It shares a pair of backticks with other words.

    def matches(self, patterns: tuple[str, ...]) -> bool:
        marked = f"{self.before.replace('@', ' ')}@{self.after.replace('@', ' ')}"
        return bool(re.search("|".join(patterns), marked))


def find_word_names(decoded: DecodedText, searched: str) -> Iterator[tuple[int, int]]:
    """`searched` is the folded text, with spaces in place of whatever is to be passed over."""
    for found in re.finditer(_WORD, searched):
        if _is_used_as_name(decoded, *found.span()):
            yield found.span()
    for found in re.finditer(_FOLDER, searched):
        if likeness(found[1], "en") == Likeness.LIKELY:
            yield found.span(1)


def _is_used_as_name(decoded: DecodedText, start: int, end: int) -> bool:
    word, written = decoded.folded[start:end], decoded.text[start:end]
    if is_trade_word(word) or all(map(is_trade_word, re.findall(r"[a-z]{3,}", word))):
        return False  # Most words end here, which spares loading the word lists.
    line = decoded.text[start - len(decoded.before(start)) : end + len(decoded.after(end))]
    language = language_of(line)
    level = _likeness_in(line, written, language)
    if level == Likeness.NONE:
        return False

    place = _place(decoded, start, end)
    if place.matches(_INTRODUCED):
        return True
    if level == Likeness.SLIGHT:
        return False
    if place.matches(_BESIDE_ITS_NOUN):
        return True
    if not written.islower():
        # Mostly a product or a person. Machines are seldom written with a capital.
        return level == Likeness.LIKELY and written.istitle() and place.matches(_RUNS_ON)
    if place.matches(_AS_A_MACHINE):
        return True
    if language == "tr" and _starts_sentence(decoded, start, end):
        return True  # Any other word would have a capital there.
    return level == Likeness.LIKELY and _stands_as_a_name(place, language)


def _likeness_in(line: str, written: str, language: Language) -> Likeness:
    levels = [likeness(part, language) for part in re.findall(r"[a-z]{3,}", fold(written))]
    if max(levels) > Likeness.NONE and has_turkish_letters(line) and lacks_its_marks(written):
        return Likeness.LIKELY
    # A machine's name has no Turkish letters, and `pve-osprey` is found by its shape.
    if not written.isascii() or min(levels) < Likeness.POSSIBLE:
        return min(max(levels), Likeness.POSSIBLE)
    return max(levels)


def _starts_sentence(decoded: DecodedText, start: int, end: int) -> bool:
    """Whether the word is the first of a whole sentence, and not of a heading or a list's item."""
    is_first = re.search(r"(?:\A|[.!?]\s+|\n\n)[`*]*\Z", decoded.folded[max(0, start - 9) : start])
    return bool(is_first and re.match(r"[`*]*,? \w.*\.", decoded.after(end, 200)))


def _place(decoded: DecodedText, start: int, end: int) -> _Place:
    # A paragraph may be wrapped, so a line that ends in a word goes on in the next.
    nearby = decoded.folded[max(0, start - 120) : start]
    before = re.sub(r"(?<=[a-z,])\n(?=[a-z]|$)", " ", nearby).rpartition("\n")[2]
    after = decoded.after(end, 120)
    is_alone_in_code = before.endswith("`") and after.startswith("`")
    in_code = decoded.before(start, 500).count("`") % 2 == 1 and not is_alone_in_code
    marks = r"[\"`*“”]|(?<!\w)'|'(?!\w)"
    return _Place(re.sub(marks, "", before), re.sub(marks, "", f"x{after}")[1:], in_code)


def _stands_as_a_name(place: _Place, language: Language) -> bool:
    line = f"{place.before} {place.after}"
    if re.search(_SOURCE_CODE, line):
        return False
    if not place.before.strip() and place.after.startswith(": "):
        return False  # The name of a setting.
    if language == "tr":
        return True  # It has no articles, but it would give a proper name a capital.
    if place.in_code or _JOINTS.isdisjoint(line.split()):
        return _is_argument(place)
    return _starts_phrase(place.before) and _ends_phrase(place.after)


def _is_argument(place: _Place) -> bool:
    """In a command, a setting or a table. The first word is the command, or the setting's name."""
    is_first = re.search(r"(?:^|[$#&]|sudo|-)\s*$", place.before)
    return not is_first or bool(re.match(r"\s{2}|\t|:[/~]", place.after))


def _starts_phrase(before: str) -> bool:
    """Whether the word has no article before it, or before its adjectives."""
    if re.search(r"\b(?:is|was|are|were|be|been|not|too|so) $", before):
        # It is an adjective, except in "the new box is heron".
        return bool(re.search(rf"\b(?:{_MACHINE}|{_ACCOUNT}|name|one) \w+ $", before))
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
