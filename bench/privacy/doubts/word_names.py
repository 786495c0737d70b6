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

from bench.privacy.decoded import DecodedText, fold
from bench.privacy.doubts.grammar import (
    ACCOUNT,
    PHRASE_ENDS,
    place_of,
    stands_as_a_name,
    starts_sentence,
)
from bench.privacy.doubts.vocabulary import (
    Language,
    Likeness,
    has_turkish_letters,
    lacks_its_marks,
    language_of,
    likeness,
)
from bench.privacy.words import MACHINE, MAKINE, is_trade_word

# A word, or several that are joined, which is no option, variable, call or part of a file's name.
_WORD = (
    r"(?<![\w.$%&<\\'’-])(?<!\w/)[a-z]{3,30}+\d{0,4}+(?:[_-][a-z]{1,20}+|\.[a-z]{5,20}+){0,2}+"
    r"(?![\w(=>-]|[./]\w|://|['’]t\b)"
)
# A folder near the top, as in /backup/heron/.
_FOLDER = r"(?<![\w/.])/(?:\w+/){1,2}?([a-z][a-z0-9]{2,30}+)(?=/)"


_TURKISH_NOUN = rf"(?:{MAKINE}|kullanici|hesab|hesap|dugum|kutu|kasa|dizustu)"

# The patterns below mark the word's own place with "@". They run from the surest sign to the least.
# "a server called steady"
_INTRODUCED = (
    rf"\b(?:{MACHINE}|{ACCOUNT})(?: ?name)?,? (?:is |was )?(?:called|named) @",
    r"\b(?:nicknamed|christened|(?:hostname|username) (?:is|was|to)|(?:log\w*|sign\w*) in as) @",
    rf"(?:\b(?:hostname|username)|--(?:{MACHINE}|user)(?:-?name|list)?s?)[ =:] ?@",
    rf"\b{_TURKISH_NOUN}\w{{0,6}} (?:adi|ismi): @",
    rf"@ (?:diye|adli|isimli|adin[di]\w*) (?:\w+ ){{0,3}}{_TURKISH_NOUN}",
)
# "my box, Davraz, is" and "ssh davraz"
_BESIDE_ITS_NOUN = (
    rf"\b(?:{MACHINE}|{ACCOUNT})(?:_?name)?s? ?[=:] ?\[?@",
    rf"\b(?:{MACHINE}|{ACCOUNT})(?:, | \()@[,.)]",
    rf"@(?:, | \(| is )(?:my|our|the) (?:[\w'-]+ ){{0,3}}{MACHINE}\b",
    r"\b(?:ssh|mosh|ping|su -|whoami|publickey for|password for) @",
    r"\b(?:call|name)(?:s|d|ed)? (?:it|him|her|(?:the|my|this|that)(?: [\w-]+){1,3}) @[,.]",
    r"@ (?:rebooted|(?:is|was|went) (?:down|offline|unreachable))\b",
    rf"@ {_TURKISH_NOUN}s?[iu]|\b{_TURKISH_NOUN}\w{{0,6}} (?:(?:adi|ismi|olan) @|\(@\))",
)
# "it runs on Bertha"
_RUNS_ON = (
    rf"\b(?:run|ran|fit|live|sit|host|serv|load|install)\w* (?:\w+ ){{0,3}}on @{PHRASE_ENDS}",
)
# "on davraz" and "davraz'a"
_AS_A_MACHINE = (
    rf"\b(?:{MACHINE}|{ACCOUNT}|on|onto) @{PHRASE_ENDS}",
    r"\b(?:user|account|(?:runs?|running|ran) (?:as|under)) @| -u @",
    rf"\b{_TURKISH_NOUN}\w{{0,3}} @[,.]",
    r"@['’](?:y?[aeiu]|n?[dt][ae](?:n|ki)?|n?[iu]n|y?l[ae])\b",  # Turkish marks a name so.
    r"@ (?:uzerinde|yeniden basla|kapan|acil|coktu|ayakta|tarafinda\b)",
)


def find_word_names(decoded: DecodedText, searched: str) -> Iterator[tuple[int, int]]:
    """`searched` is the folded text, with spaces in place of whatever is to be passed over."""
    for found in re.finditer(_WORD, searched):
        if is_used_as_name(decoded, *found.span()):
            yield found.span()
    for found in re.finditer(_FOLDER, searched):
        if likeness(found[1], "en") == Likeness.LIKELY:
            yield found.span(1)


def is_used_as_name(decoded: DecodedText, start: int, end: int) -> bool:
    word, written = decoded.folded[start:end], decoded.text[start:end]
    if is_trade_word(word) or all(map(is_trade_word, re.findall(r"[a-z]{3,}", word))):
        return False  # Most words end here, which spares loading the word lists.
    line = decoded.text[start - len(decoded.before(start)) : end + len(decoded.after(end))]
    language = language_of(line)
    level = _likeness_in(line, written, language)
    if level == Likeness.NONE:
        return False

    place = place_of(decoded, start, end)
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
    if language == "tr" and starts_sentence(decoded, start, end):
        return True  # Any other word would have a capital there.
    return level == Likeness.LIKELY and stands_as_a_name(place, language)


def _likeness_in(line: str, written: str, language: Language) -> Likeness:
    levels = [likeness(part, language) for part in re.findall(r"[a-z]{3,}", fold(written))]
    if max(levels) > Likeness.NONE and has_turkish_letters(line) and lacks_its_marks(written):
        return Likeness.LIKELY
    # A machine's name has no Turkish letters, and `pve-osprey` is found by its shape.
    if not written.isascii() or min(levels) < Likeness.POSSIBLE:
        return min(max(levels), Likeness.POSSIBLE)
    return max(levels)
