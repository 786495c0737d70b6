"""Telling the ordinary words of English and Turkish from words that could be somebody's name.

Machines are named after things and people, such as `heron`, and accounts after their owners, such
as `hakanb`. How often a word and its forms are used tells these from `beside` or `stale`.
The counts come from wordfreq, on its Zipf scale: 6 is once in a thousand words, 3 is once in a
million, and 0 is never seen. The words of computing are rare too, so `words` lists them.

Words are given folded, unless a function says otherwise.
"""

import math
import re
from enum import IntEnum
from functools import cache
from typing import Literal

from bench.privacy.decoded import fold
from bench.privacy.words import english_stems, is_trade_word, turkish_stems

Language = Literal["en", "tr"]

VERY_COMMON = 5.0  # As "water" is.
COMMON = 4.4  # As "kitchen" is.
RARE = 3.8  # As "quartz" is.
VERY_RARE = 3.6  # As "walnut" is.
KNOWN = 2.0

# A longer Turkish word nearly always has suffixes.
LONGEST_TURKISH_NAME = 9

_ENGLISH_PREFIX = r"^(?:re|un|in|de|pre|non|mis|sub|out|over|under|auto|multi)"
_ABSTRACT_ENDING = (
    r"...(?:[st]ion|ment|ness|ity|[ae]nc[ey]|ism|ship|ive|ous|[ai]ble|ful|less|ical|[iu]al|[ai]tic"
    r"|i[sz]e|ify|ward|wise|fold|teen|where|ary|ory|[ae]nt|ly|ing|ed)s?$"
)
_LIKE_A_TOOL = r"^(?:py|lib|nv)|(?:py|ctl|cli|llm|db|fs|js|io|ai|[^aeoulnr]d)$|[^aeiouy]{5}"
_TURKISH_VERB = (
    r"..(?:[iu]yor|[ae]c[ae][kg]|m[iu]s|m[ae][kz]|m[ae]l[iu]|[dt][iu][gk][iul]|[ae]bil|[ae]r[ae]k"
    r"|[iu]nc[ae]|m[ae]s[iu])|...(?:[dt][iu][mk]?|[iu]p|m[ae]|[ae]l[iu]m|s[ae]l|ken|[iu][ln][iu]r)$"
)


class Likeness(IntEnum):
    """How much a word is like a name."""

    NONE = 0  # `water`, `kernel`
    SLIGHT = 1  # An ordinary word, but not one of the commonest: `stale`.
    POSSIBLE = 2  # No known word, like most tools' names, or a rare Turkish one: `zeytin`.
    LIKELY = 3  # A thing, a person or an account: `heron`, `burak`, `hakanb`.


@cache
def _as_written(language: Language) -> dict[str, float]:
    import wordfreq  # Here, since it is slow to load and most commands never need it.

    frequencies: dict[str, float] = wordfreq.get_frequency_dict(language)
    return frequencies


@cache
def _folded_turkish() -> dict[str, float]:
    frequencies = _as_written("tr")
    # The commonest words come first, and must win where two words fold alike.
    return {fold(word): frequencies[word] for word in reversed(frequencies)}


def _zipf(word: str, language: Language) -> float:
    frequencies = _folded_turkish() if language == "tr" else _as_written("en")
    frequency = frequencies.get(word)
    return math.log10(frequency) + 9 if frequency else 0.0


def language_of(line: str) -> Language:
    """Of a line as it is written. Commands and tables count as English."""
    if has_turkish_letters(line):
        return "tr"
    words = re.findall(r"[a-z]{2,}", line.lower())
    lead_of_turkish = sum(_zipf(word, "tr") - _zipf(word, "en") for word in words)
    return "tr" if lead_of_turkish > VERY_COMMON else "en"


def has_turkish_letters(line: str) -> bool:
    return bool(re.search("[ığşİĞŞ]|[çöü].*[çöü]", line))


def lacks_its_marks(written: str) -> bool:
    """`nilufer` is a Turkish word as a computer must spell it, and `zeytin` is just a word."""
    return written not in _as_written("tr") and _zipf(written, "tr") > _zipf(written, "en")


def likeness(word: str, language: Language) -> Likeness:
    """For a word in a text of that language. Each language borrows words from the other."""
    if is_trade_word(word):
        return Likeness.NONE
    english, turkish = _zipf(word, "en"), _zipf(word, "tr")
    if max(english, _zipf(word, language)) >= VERY_COMMON:
        return Likeness.NONE
    if turkish > english + 0.5:
        return _turkish_likeness(word, language)
    if english >= KNOWN:
        return _english_likeness(word)
    return _unknown_likeness(word, language)


def _english_likeness(word: str) -> Likeness:
    frequency = _zipf(word, "en")
    # People and things own something: `heron's` is in use, and `usage's` is not.
    possessive = _zipf(f"{word}'s", "en")
    is_a_person = possessive > max(0, frequency - 1.7)
    is_a_thing = possessive > max(0, frequency - 2.65)
    # A very rare thing's possessive is too rare to be counted. `flaky` is an adjective.
    may_be_a_thing = frequency < VERY_RARE and not re.search("[^e]y$", word)
    is_a_noun = is_a_thing or (may_be_a_thing and not _is_derived(word))
    is_concrete = is_a_person or (is_a_noun and not _is_no_concrete_noun(word))
    if is_concrete and len(word) > 3 and frequency < COMMON:
        return Likeness.LIKELY
    return Likeness.POSSIBLE if is_a_thing or not _is_ordinary_english(word) else Likeness.SLIGHT


def _turkish_likeness(word: str, language: Language) -> Likeness:
    frequency = _zipf(word, "tr")
    # Only a proper name takes its suffixes after an apostrophe: `burak'in`.
    possessive = max(_zipf(f"{word}'{suffix}", "tr") for suffix in ("in", "un", "nin", "nun"))
    if possessive > max(0, frequency - 1.5) and len(word) > 3:
        return Likeness.LIKELY
    if frequency >= VERY_COMMON or len(word) > LONGEST_TURKISH_NAME or _is_turkish_form(word):
        return Likeness.SLIGHT
    stands_out = language == "en" and frequency < COMMON
    return Likeness.LIKELY if stands_out else Likeness.POSSIBLE


def _unknown_likeness(word: str, language: Language) -> Likeness:
    """It is a form that the lists lack, a tool, or a name."""
    is_long = len(word) >= LONGEST_TURKISH_NAME
    if _is_ordinary_english(word) or ((language == "tr" or is_long) and _is_turkish_form(word)):
        return Likeness.SLIGHT
    if re.search(r"...(?:box|nas|rig|pc|srv|server)$", word):
        return Likeness.LIKELY
    pieces = [piece for cut in range(4, len(word)) for piece in (word[:cut], word[-cut:])]
    is_tool = re.search(_LIKE_A_TOOL, word) or any(map(is_trade_word, pieces))
    if is_tool or not 5 <= len(word) <= 11 or (language == "tr" and is_long):
        return Likeness.POSSIBLE
    return Likeness.LIKELY


def _is_ordinary_english(word: str) -> bool:
    return _zipf(word, "en") >= RARE or _is_derived(word) or _is_no_concrete_noun(word)


def _is_derived(word: str) -> bool:
    """`outages` is made from `outage` and `reran` from `ran`, but `atlas` is not from `atla`."""
    least = max(KNOWN, _zipf(word, "en") - 0.5)
    if any(_zipf(stem, "en") >= least for stem in english_stems(word)):
        return True
    root = re.sub(_ENGLISH_PREFIX, "", word)
    return root != word and len(root) >= 3 and _zipf(root, "en") >= RARE


def _is_no_concrete_noun(word: str) -> bool:
    """By its ending, or since it has a verb's or an adjective's forms. There is no `heroned`."""
    if re.search(_ABSTRACT_ENDING, word):
        return True
    stems = (word, word.removesuffix("e"), word + word[-1], word.removesuffix("y") + "i")
    forms = [stem + ending for stem in stems for ending in ("ed", "ing", "ly", "ness", "est")]
    return max(_zipf(form, "en") for form in forms) >= max(1, _zipf(word, "en") - 1.1)


def _is_turkish_form(word: str) -> bool:
    """Whether it is a verb, or a known word with suffixes. No list holds all such forms."""
    if re.search(_TURKISH_VERB, word):
        return True
    # A short word often starts a longer one by chance, as `ham` does `hamsi`.
    stems = [stem for stem in turkish_stems(word) if len(stem) > 3 or len(word) > 5]
    return any(_zipf(stem, "tr") > max(0, _zipf(word, "tr") - 0.5) for stem in stems)
