"""Whether an answer's prose is in the language of its question, judged by its small words."""

import re

MIN_WORDS = 12  # Fewer cannot show that prose is in some third language.
MIN_SHARE = 0.1
QUOTED_WORDS = 3  # So many in a row that a tool also had are a quotation.

_MARKS = {
    "tr": re.compile(
        r"ve|veya|bir|bu|ile|ama|ancak|olan|olarak|var|yok|evet|için|icin|göre|daha|çok|gibi|kadar"
        r"|önce|sonra|mevcut|tüm|sürüm\w*|surum\w*|\w*[ığş]\w*"
        r"|\w{2,}(?:[dt][iuü]r|[iuü]yor|m[ae]kt[ae]|l[ae]r|ild[iu]|[iuü]n[iuü]z|meli|mali|[iu]nd[ae])"
    ),
    "en": re.compile(
        r"the|an|and|or|of|to|in|is|are|was|were|be|been|has|have|for|with|that|this|which|not|no"
        r"|you|your|we|it|its|by|from|should|there|these|does|but|versions?|upgrade|\w{3,}(?:ed|ing)"
    ),
}
# Code, quotations, addresses, the small words of a Name of a Flaw, tables, and the summary block.
_NOT_PROSE = re.compile(
    r"`[^`\n]*+`|\"[^\"\n]*+\"|“[^“”\n]*+”|https?://\S++"
    r"|(?<=[^\n.] )[A-Z]\w*+(?: [a-z]{2,4}+){1,2}(?= [A-Z][a-z])|^[ \t]*+[|>].*"
    r"|^[^\w\n]*+(?i:summary|exists|cvss|kev|fixed|recommended|ranking|added)\b[*_]*+(?::.*|$)",
    re.MULTILINE,
)
_WORD = re.compile(r"(?<![\w'’.-])[^\W\d_]{2,40}+(?![\w-])")


def in_wrong_language(answer: str, expected: str, shown: str = "") -> bool:
    """`shown` is what the tools said, which an answer in any language may quote in English."""
    pieces = answer.split("```")
    prose = _NOT_PROSE.sub(" ", "\n".join(pieces[::2]))
    if not _WORD.search(prose):
        prose = _NOT_PROSE.sub(" ", "\n".join(pieces[1::2]))
    letters = [letter for letter in prose if letter.isalpha()]
    if sum(letter > "\u024f" for letter in letters) * 3 > len(letters):
        return True  # Another script.

    # Names, which are the same in every language, have capitals.
    words = [word for word in _unquoted(_WORD.findall(prose), shown) if word.islower()]
    hits = {
        language: sum(marks.fullmatch(word) is not None for word in words)
        for language, marks in _MARKS.items()
    }
    if len(words) >= MIN_WORDS and hits[expected] < MIN_SHARE * len(words):
        return True
    return hits[expected] < max(hits.values())


def _unquoted(words: list[str], shown: str) -> list[str]:
    known = set(_runs(_WORD.findall(shown)))
    starts = [place for place, run in enumerate(_runs(words)) if run in known]
    quoted = {start + step for start in starts for step in range(QUOTED_WORDS)}
    return [word for place, word in enumerate(words) if place not in quoted]


def _runs(words: list[str]) -> list[str]:
    starts = range(len(words) - QUOTED_WORDS + 1)
    return [" ".join(words[start : start + QUOTED_WORDS]).lower() for start in starts]
