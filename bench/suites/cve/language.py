"""Whether an answer's prose is in the language of its question, judged by its small words.

Turkish on this subject is full of English terms and titles, so only whole English sentences, known
by their verbs and pronouns, weigh against it.
"""

import re
from collections import Counter

MIN_WORDS = 12  # Fewer cannot show that prose is in some third language.
MIN_SHARE = 0.1
QUOTED_WORDS = 3  # So many in a row that a tool also had are a quotation.

_MARKS = {
    "tr": re.compile(
        r"ve|veya|bir|bu|ile|ama|ancak|olan|olarak|var|yok|evet|icin|göre|daha|gibi|kadar|önce"
        r"|sonra|hemen|mevcut|tüm|kritik|edin|s[üu]r[üu]m\w*|\w*[ığşç]\w*|\w{2,}(?:[dt][iuü]r|ilir"
        r"|[iuü]yor|m[ae]kt[ae]|l[ae]ri|nenler|l[ae]ndi|ild[iu]|[iuü]n[iuü]z|meli|mali|[iu]nd[ae])"
    ),
    "en": re.compile(
        r"is|are|was|were|be|been|has|have|does|do|should|must|can|will|you|your|we|it|its|this"
        r"|these|that|which|there|here|please"
    ),
}
_ENGLISH_PHRASE = re.compile(
    r"the|an|and|or|of|to|in|for|with|not|no|by|from|but|yes|known|latest|upgrade|\w{3,}(?:ed|ing)"
)
_NOT_PROSE = re.compile(
    r"`[^`\n]*+`|\"[^\"\n]*+\"|“[^“”\n]*+”|https?://\S++|\bNot:|^[ \t]*+>.*", re.MULTILINE
)
_WORD = re.compile(r"(?<![\w'’.-])[^\W\d_]{2,40}+(?![\w-])")


def in_wrong_language(prose: str, expected: str, shown: str = "") -> bool:
    """`shown` is what the tools said, which an answer in any language may quote in English."""
    pieces = prose.split("```")
    text = _NOT_PROSE.sub(" ", "\n".join(pieces[::2]))
    if not _WORD.search(text):
        text = _NOT_PROSE.sub(" ", "\n".join(pieces[1::2]))
    letters = [letter for letter in text if letter.isalpha()]
    if sum(letter > "\u024f" for letter in letters) * 3 > len(letters):
        return True  # Another script.

    quotable = set(_runs(_WORD.findall(shown)))
    parts = re.split(r"[.!?]\s|[\n|]", text)
    sentences = [_without_names(_unquoted(_WORD.findall(part), quotable)) for part in parts]
    weights: Counter[str] = Counter()
    for sentence in sentences:
        hits = {language: _count(marks, sentence) for language, marks in _MARKS.items()}
        if any(hits.values()):
            weights[max(hits, key=hits.__getitem__)] += len(sentence)
    if weights["tr"] > weights["en"]:
        return expected != "tr"

    words = [word for sentence in sentences for word in sentence]
    english = _count(_MARKS["en"], words) + _count(_ENGLISH_PHRASE, words)
    if len(words) >= MIN_WORDS and english < MIN_SHARE * len(words):
        return True
    return english > 0 and expected != "en"


def _without_names(words: list[str]) -> list[str]:
    """In lower case. A word with a capital stays only if it is the mark of a language."""
    marks = [*_MARKS.values(), _ENGLISH_PHRASE]
    return [
        small
        for word in words
        if (small := word.replace("İ", "i").lower()) == word
        or (word.istitle() and any(mark.fullmatch(small) for mark in marks))
    ]


def _count(marks: re.Pattern[str], words: list[str]) -> int:
    return sum(marks.fullmatch(word) is not None for word in words)


def _unquoted(words: list[str], quotable: set[str]) -> list[str]:
    starts = [place for place, run in enumerate(_runs(words)) if run in quotable]
    quoted = {start + step for start in starts for step in range(QUOTED_WORDS)}
    return [word for place, word in enumerate(words) if place not in quoted]


def _runs(words: list[str]) -> list[str]:
    starts = range(len(words) - QUOTED_WORDS + 1)
    return [" ".join(words[start : start + QUOTED_WORDS]).lower() for start in starts]
